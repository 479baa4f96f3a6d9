package pipeline_test

import (
	"strings"
	"testing"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	. "github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/pipeline"
)

func TestEveryURLColumnIsChecked(t *testing.T) {
	job := ExampleJob(t)
	job.Inputs = []string{Write(t, t.TempDir(), "a.csv", `image,page,link,date
https://wiki.example/,https://shop.example/,,2026-12-01
https://wiki.example/,https://news.example/,https://recipes.example/a.pdf,2026-12-01
https://recipes.example/a.pdf,https://news.example/,,2026-12-01
,https://shop.example/,https://wiki.example/,2026-12-01
https://wiki.example/,,https://recipes.example/members/,2026-12-01
`)}
	job.URLColumn = "image"
	job.MoreURLColumns = []string{"page", "link"}
	result := Must(pipeline.Run(t.Context(), job))

	var verdicts []string
	for line := range strings.Lines(Read(job.Out, "annotated/a.csv")) {
		verdicts = append(verdicts, strings.Join(strings.Split(line, ",")[4:9], " "))
	}
	Equal(t, "verdicts", verdicts[1:], []string{
		"true allow rule  Allow: /",
		"false disallow rule token Disallow: /",
		"false disallow rule token Disallow: /*.pdf$",
		"true none no_robots_file  ",
		"false disallow rule token Disallow: /members/",
	})
	Equal(t, "reasons", result.Reason, map[string]int64{"rule": 4, "no_robots_file": 1})
	Equal(t, "the domain that dropped most", result.Domains.MostDropped[0].Name, "recipes.example")

	job.MoreURLColumns = []string{"page"}
	Fails(t, ErrorOf(pipeline.Run(t.Context(), job)), "--url-column (image,page,link then, image,page now)")
}
