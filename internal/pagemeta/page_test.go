package pagemeta

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
)

func pageWith(header string, image bool) Page {
	var b Builder
	for line := range strings.SplitSeq(header, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		b.Header(name, value)
	}
	return b.Page(image)
}

func TestWhomNoAIAddresses(t *testing.T) {
	for _, c := range []struct {
		values       string
		anyone, ours bool
	}{
		{"noai", true, true},
		{"noindex,NoAI", true, true},
		{"noindex noai", true, true},
		{"*: noai", true, true},
		{"max-snippet:-1, noai", true, true},
		{"noindex max-image-preview: large, noai", true, true},
		{"unavailable_after: 25 Jun 2010 15:00:00 PST, noai", true, true},
		{"unavailable_after: Wednesday, 03-Nov-21 15:00:00 GMT, noai", true, true},
		{"OurBot: noai", false, true},
		{"ourbot/2.0: noindex, noai", false, true},
		{"ourbot: max-snippet:5, noai", false, true},
		{"other: noindex, ourbot: noai", false, true},
		{"other: noindex, noai", false, false},
		{"other: noindex\nnoai", true, true},
		{"ourbot2: noai", false, false},
		{"noaim, nonoai", false, false},
		{"noimageai", false, false},
		{"none", false, false},
		{"ai-training:disallow", true, true},
		{"noindex AI-Training: Disallow", true, true},
		{"ai-training:allow", false, false},
		{"ai-training:allow, noai", true, true},
		{"ai-search:none, noai", true, true},
		{"reuse:no, noai", true, true},
		{"ourbot: ai-training:disallow", false, true},
		{"other: ai-training:allow, noai", false, false},
		{strings.Repeat("noindex, ", 50) + "ourbot: ai-training:disallow", false, true},
		{strings.Repeat("noindex, ", 50) + "ourbot: noai", false, true},
	} {
		page := pageWith("X-Robots-Tag: "+strings.ReplaceAll(c.values, "\n", "\nx-robots-tag: "), false)
		Equal(t, c.values+" for anyone", page.NoAI("").Refuses(), c.anyone)
		Equal(t, c.values+" for our agent", page.NoAI("OURBOT").Refuses(), c.ours)
	}
}

func TestNoImageAICountsOnAnImage(t *testing.T) {
	found := pageWith("X-Robots-Tag: noindex, noimageai", true).NoAI("")
	Equal(t, "finding", found, Finding{Stance: Refuses, Source: FromHeader, Text: "X-Robots-Tag: noindex, noimageai"})
	Equal(t, "a silent image", pageWith("X-Robots-Tag: noindex", true), Page{})
}

func TestAFloodOfAgentsHidesNoGeneralOptOut(t *testing.T) {
	var b Builder
	for i := range 5000 {
		b.Meta(fmt.Sprintf("bot%061d", i), "noai"+strings.Repeat(",", maxLine-4))
	}
	b.Meta("robots", "noai")
	page := b.Page(false)
	Equal(t, "text", page.NoAI("").Text, `<meta name="robots" content="noai">`)
	Equal(t, "within the limit", len(page.Append(nil)) < maxEncoded, true)
}

func TestContentUsageLinesFormOneValue(t *testing.T) {
	long := "Content-Usage: " + strings.Repeat("a=y, ", 60)
	for header, want := range map[string]Stance{
		"Content-Usage: train-ai=n":                                 Refuses,
		"Content-Usage: search=y\ncontent-usage: train-ai=n":        Refuses,
		"Content-Usage: train-ai=n\nContent-Usage: train-ai=y":      Allows,
		"Content-Usage: train-ai=n\nContent-Usage: ":                Refuses,
		"Content-Usage: train-ai=n\nContent-Usage: !":               Silent,
		`Content-Usage: train-ai="n"`:                               Silent,
		"Content-Usage: ai=n":                                       Refuses,
		"Content-Usage: ai=n, train-ai=y":                           Allows,
		"Content-Signal: search=yes, AI-Train = no":                 Refuses,
		"Content-Signal: search=no":                                 Silent,
		"Content-Signal: ai-train=yes":                              Allows,
		"Content-Signal: ai-train=no\nContent-Signal: ai-train=yes": Refuses,
		"Content-Signal: ai-train=no\nContent-Usage: train-ai=y":    Refuses,
		"Content-Signal: ai-train=yes\nContent-Usage: train-ai=n":   Refuses,
		long + "train-ai=n":                                         Refuses,
		long + "train-ai=y":                                         Allows,
	} {
		page, _, err := Decode(pageWith(header, false).Append(nil))
		Check(t, err)
		Equal(t, header, page.ContentUsage().Stance, want)
		Equal(t, header+" is zero", page.IsZero(), want == Silent)
	}
}

func TestTheStrongestReservationHolds(t *testing.T) {
	file := Finding{Stance: Refuses, Source: FromFile}
	for _, c := range []struct {
		header, meta string
		stance       Stance
		source       Source
	}{
		{"", "", Refuses, FromFile},
		{"2", "yes", Refuses, FromFile},
		{"0", "", Allows, FromHeader},
		{"1, 0", "", Refuses, FromHeader},
		{"0", " 1 ", Refuses, FromMeta},
		{"1", "0", Allows, FromMeta},
	} {
		var b Builder
		b.Header("TDM-Reservation", c.header)
		b.Meta("tdm-reservation", c.meta)
		found := b.Page(false).TDM(file)
		Equal(t, fmt.Sprint(c), found.Stance, c.stance)
		Equal(t, fmt.Sprint(c), found.Source, c.source)
	}
}

// Indexes hold these bytes, so they must never change.
func TestEncodingIsPinned(t *testing.T) {
	full := Page{TDMHeader: Allows, TDMMeta: Refuses, Image: true, Usage: "u", RobotsHeader: "h\n", RobotsMeta: "m"}
	Equal(t, "silent", string(Page{}.Append(nil)), "\x00")
	Equal(t, "noai", string(pageWith("X-Robots-Tag: noai", false).Append(nil)), "\x40\x05noai\n")
	encoded := full.Append(nil)
	Equal(t, "full", string(encoded), "\xf9\x01u\x02h\n\x01m")
	for size := range len(encoded) {
		_, _, err := Decode(encoded[:size])
		Fails(t, err, "damaged")
	}
}

func FuzzPage(f *testing.F) {
	f.Add("a: noai, noimageai", "train-ai=n", "robots", "noai")
	f.Add("\xf9\x01u\x02h\n\x01m", "a=%\"", "a\tb", "x:\nnoai")
	f.Fuzz(func(t *testing.T, robots, usage, name, content string) {
		var b Builder
		b.Header("x-robots-tag", robots)
		b.Header("content-usage", usage)
		b.Header("content-signal", usage)
		b.Meta(name, content)
		page := b.Page(true)
		for _, d := range b.seen {
			Equal(t, "what is kept refuses "+d.agent, page.NoAI(d.agent).Refuses(), true)
		}

		encoded := page.Append(nil)
		decoded, rest, err := Decode(append(encoded, '!'))
		Need(t, err)
		Equal(t, "page", decoded, page)
		Equal(t, "rest", string(rest), "!")
		Equal(t, "within the limit", len(encoded) < maxEncoded, true)

		damaged, _, _ := Decode([]byte(robots))
		damaged.NoAI(name)
	})
}
