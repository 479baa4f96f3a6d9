package overrides

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func matchesOf(text string) ([]string, error) {
	table, err := New([]List{{Name: "lists/takedowns.txt", Action: Drop, Text: []byte(text)}})
	if err != nil {
		return nil, err
	}

	var matches []string
	for _, entry := range table.Entries {
		matches = append(matches, entry.Match)
	}
	return matches, nil
}

func utf16Of(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestPlainListsAsPeopleSaveThem(t *testing.T) {
	const clean = "a.example\nhttps://b.example/news/\n"
	want := []string{"*.a.example", "https://b.example/news/"}
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF":              "a.example\r\n\r\nhttps://b.example/news/\r\n",
		"CR":                "a.example\rhttps://b.example/news/",
		"BOM":               "\uFEFF" + clean,
		"UTF-16":            utf16Of(clean),
		"comments":          "# action, match\na.example # ticket 1\n  https://b.example/news/\t#2\n",
		"heading":           "Domains\n" + clean,
		"letter case":       "A.Example.\nHTTPS://B.example/news/\n",
		"quotes":            "\"a.example\"\n\"https://b.example/news/\"\n",
		"empty cells":       "a.example;;\n;;\nhttps://b.example/news/;;\n",
		"wildcard":          "*.a.example\nb.example/news/\n",
		"leading dot":       ".a.example/\nb.example/news/\n",
		"CSV":               "action,match\ndrop,*.a.example\ndrop,https://b.example/news/\n",
		"CSV with no verb":  "Match;Reference\n*.a.example;1\nhttps://b.example/news/;2\n",
		"CSV below a title": "Takedowns\n\nmatch,reference\n*.a.example,1\nhttps://b.example/news/,2\n",
	} {
		if got, err := matchesOf(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestALineThatIsNoEntryIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Takedowns of March\na.example\n":                   "line 1",
		"cn\n":                                              "no dot",
		"a.example\nb.example,c.example\n":                  "line 2",
		"domain,reason\na.example,court\n":                  "the column match",
		"https://a.example/,court\n":                        "the column match",
		"https://a.example/,\nhttps://b.example/,court\n":   "line 2",
		"a.example\nhttps://b.example/;https://c.example\n": "line 2",
		"0.0.0.0 a.example\n":                               "line 1",
		"https://a.example/news/*\n":                        "line 1",
	} {
		_, err := matchesOf(text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "takedowns.txt") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// A failed export leaves a blank file, and the rows of every takedown would be kept.
func TestABlankListIsRefused(t *testing.T) {
	for _, text := range []string{"", "\r\n \n", "\uFEFF", utf16Of("\n")} {
		if _, err := matchesOf(text); err == nil || !strings.Contains(err.Error(), "takedowns.txt: the list is empty") {
			t.Errorf("%q: got %v", text, err)
		}
	}
	if got, err := matchesOf("# none so far\n"); err != nil || len(got) > 0 {
		t.Errorf("a comment alone: got %q, %v", got, err)
	}
}

func TestAURLInAListMayHoldAComma(t *testing.T) {
	got, err := matchesOf("a.example\nhttps://b.example/story,1,2.html\n")
	if err != nil || got[1] != "https://b.example/story,1,2.html" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhichListDecides(t *testing.T) {
	table, err := New([]List{
		{Name: "licences.txt", Action: Keep, Text: []byte("a.example\nb.example\n")},
		{Name: "first.txt", Action: Drop, Text: []byte("\n\nshop.a.example\n")},
		{Name: "second.txt", Action: Drop, Text: []byte("shop.a.example\nc.example\n")},
	})
	if err != nil {
		t.Fatal(err)
	}

	for origin, want := range map[string]string{
		"https://a.example":         "licences.txt",
		"http://blog.b.example":     "licences.txt",
		"https://eu.shop.a.example": "first.txt",
		"https://www.c.example":     "second.txt",
		"https://notc.example":      "",
	} {
		got := ""
		if entry := table.Find(origin, "/", Time{}, &Matches{}); entry != nil {
			got = entry.Reference
		}
		if got != want {
			t.Errorf("%s: decided by %q, want %q", origin, got, want)
		}
	}
}

func FuzzPlainList(f *testing.F) {
	f.Add("# a\r\nDomain\n.a.example,\nb.example/c\n[::1]\n")
	f.Add("match\n*.a.example\n")
	f.Fuzz(func(t *testing.T, text string) {
		matches, _ := matchesOf(text)
		for _, match := range matches {
			if match == "" || match == "*." {
				t.Errorf("an entry of %q matches nothing", text)
			}
		}
	})
}

func BenchmarkListOfAMillion(b *testing.B) {
	var text []byte
	for i := range 500_000 {
		text = fmt.Appendf(text, "site%d.example\nhttps://shop%d.example/reviews/\n", i, i)
	}
	for b.Loop() {
		if _, err := New([]List{{Name: "list.txt", Action: Drop, Text: text}}); err != nil {
			b.Fatal(err)
		}
	}
}
