package weburl

import (
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func TestSplit(t *testing.T) {
	for raw, want := range map[string]string{
		"https://a.example/p?q#f":            "https://a.example /p?q",
		" HTTP://User:pw@A.Example.:80?x \n": "http://a.example ?x",
		"https://a.example:8443":             "https://a.example:8443 ",
		"https://bücher.example/100%-cotton": "https://xn--bcher-kva.example /100%-cotton",
		"http://[2001:DB8:0::1]:80/":         "http://[2001:db8::1] /",
		"https://some_long_name.example/?":   "https://some_long_name.example /?",
		"ftp://a.example/":                   " ",
		"a.example/p":                        " ",
		"https:///p":                         " ",
		"https://a.example:99999/":           " ",
		"https://a b/":                       " ",
	} {
		origin, path, ok := Split(raw)
		Equal(t, raw, origin+" "+path, want)
		Equal(t, raw, ok, want != " ")
	}
}

func TestResolve(t *testing.T) {
	for location, want := range map[string]string{
		"/r.txt":                 "https://a.example/r.txt",
		"r.txt?x#y":              "https://a.example/d/r.txt?x",
		"../r.txt":               "https://a.example/r.txt",
		"//B.example/robots.txt": "https://b.example/robots.txt",
		"http://b.example":       "http://b.example/",
		"":                       "",
		"ftp://b.example/":       "",
	} {
		origin, path, _ := Resolve("https://a.example", "/d/robots.txt", location)
		Equal(t, location, origin+path, want)
	}
}

func TestDomains(t *testing.T) {
	for host, want := range map[string]string{
		"www.a.co.uk":   "a.co.uk a.co.uk",
		"x.b.github.io": "b.github.io github.io",
		"192.0.2.1":     "192.0.2.1 192.0.2.1",
		"localhost":     "localhost localhost",
		"www.a.example": "a.example a.example",
	} {
		registrable, icann := Domains(host)
		Equal(t, host, registrable+" "+icann, want)
	}
}

// The quick way through Split must agree with the careful one.
func FuzzSplit(f *testing.F) {
	f.Add("https://www.some-site.example/a#b", "../x")
	f.Add("http://a.example.:80/\u00a0", "//b")
	f.Fuzz(func(t *testing.T, raw, location string) {
		origin, path, ok := Split(raw)
		wantOrigin, wantPath, _ := splitAny(raw)
		Equal(t, raw, origin+" "+path, wantOrigin+" "+wantPath)
		if ok {
			again, _, _ := Split(origin + "/")
			Equal(t, "normal form", again, origin)
			Domains(Host(origin))
			Resolve(origin, path, location)
			SchemeTwin(WWWTwin(origin))
		}
	})
}
