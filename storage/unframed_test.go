package storage_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

// A download that is cut at the end of a line would otherwise lose rows without a word.
func TestAnswerWithoutLengthOrChunksIsConfirmed(t *testing.T) {
	const whole = "https://a.example/\nhttps://b.example/\n"
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity")
		body := whole
		if requests.Add(1) == 1 {
			body = whole[:len(whole)/2]
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	store := impatient(t)
	defer store.Close()

	_, err := store.Stat(t.Context(), server.URL+"/urls.txt")
	is(t, err, storage.ErrChanged)
	Equal(t, "size", Must(store.Stat(t.Context(), server.URL+"/urls.txt")).Size, int64(len(whole)))
}
