package rows

// Notes is a set of observations about a robots.txt. They are reported, and never
// change what the file says.
type Notes uint8

// The notes, which package robotstxt describes.
const (
	NearMiss Notes = 1 << iota
	BadLabel
	SlidToken
	WebPage
	License
)

// Names spells the notes as the report does.
func (n Notes) Names() (names []string) {
	for i, name := range []string{"near_miss", "bad_label", "slid_token", "web_page", "license"} {
		if n&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
