package weburl

import (
	"strings"
	"testing"
)

// The fast way reads blocks of bytes, so it is tried with odd bytes at every place in URLs of every length.
func TestFastSplitAtEveryPlace(t *testing.T) {
	check := func(raw string) {
		origin, path, ok := Split(raw)
		wantOrigin, wantPath, wantOK := splitAny(raw)
		if origin != wantOrigin || path != wantPath || ok != wantOK {
			t.Fatalf("%q gives %q, %q, %v, want %q, %q, %v", raw, origin, path, ok, wantOrigin, wantPath, wantOK)
		}
	}

	for _, scheme := range []string{"http://", "https://"} {
		for host := range 70 {
			raw := scheme + strings.Repeat("az09-.", 12)[:host] + "x/path"
			for at := len(scheme); at < len(raw); at++ {
				check(raw[:at])
				for _, odd := range []byte("\x00 #,/:?@AZ_`{\x7f\x80\xad\xe1\xff") {
					check(raw[:at] + string([]byte{odd}) + raw[at+1:])
				}
			}
		}
		for length := range 280 {
			raw := scheme + "a.b/" + strings.Repeat("p", length)
			check((raw + "#")[:len(raw)])
			for at := len(scheme); at < len(raw); at++ {
				check(raw[:at] + "#" + raw[at+1:])
			}
		}
	}
}
