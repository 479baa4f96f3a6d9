package table

import "github.com/robotsieve/robotsieve/internal/reservation"

// Fetched is a Batch whose rows may hold the answers that servers gave.
type Fetched interface {
	// AppendReadings appends what each row's headers and meta tags say, or nothing if no row could be checked.
	AppendReadings(readings []reservation.Reading) []reservation.Reading
}
