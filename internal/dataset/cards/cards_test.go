package cards

import (
	"strings"
	"testing"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
)

var folder = Folder{
	Shards: []Shard{{"data/0.parquet", 0, "0"}, {"data/1[a].parquet", 2, "1"}, {"more/0.parquet", 1, "2"}},
	Added:  []table.Field{{Name: "added", Type: table.Bool}},
}

func fitted(name, text string) (string, error) {
	reduced, err := reduce(name, []byte(text))
	if err != nil || reduced == "" {
		return "", err
	}
	return folder.fit(Card{Path: name, Text: reduced}, nil)
}

var cases = []struct {
	name, text string
	has, lacks []string
}{
	{
		Readme, "\n---\r\nlanguage: ['no'] # SECRET\r\nwidget: SECRET\r\nsize_categories: x\r\n--- \r\nSECRET",
		[]string{"'no'", `"data/1[[]a].parquet"`, `"more/0.parquet"`}, []string{"SECRET", "size", "data/0"},
	},
	{
		Readme, "---\nconfigs:\n" +
			"- {config_name: a, data_files: [./more/*, ../raw/*, /raw/*, 'hf://datasets/raw/a/*']}\n" +
			"- {config_name: gone, data_files: data/0.parquet}\n---",
		[]string{`"./more/*"`}, []string{"raw", "gone"},
	},
	{
		Readme, "---\nx: &x {data_dir: more, config_name: old}\nconfigs:\n- {<<: *x, config_name: new}\n---",
		[]string{"data_dir: more", "config_name: new", `path: "**"`}, []string{"<<", "old"},
	},
	{
		Readme, "---\nconfigs:\n- {config_name: a, data_files: data/0.parquet}\n---",
		[]string{"data_files: []"}, nil,
	},
	{
		Readme, "---\ndataset_info:\n  features: []\n  splits: [{num_examples: 3}]\n  dataset_size: 1\n---",
		[]string{`name: "added"`}, []string{"num_examples", "dataset_size"},
	},
	{
		StateFile, `{"_data_files": [{"filename": "absent.arrow"}], "_fingerprint": "stale", "_split": "train"}`,
		[]string{`"_fingerprint"`, `"train"`}, []string{"stale", "absent"},
	},
	{
		InfoFile, `{"features": {"z": {}, "a": {}}, "splits": {}, "download_checksums": {"SECRET": {}}}`,
		[]string{"\"z\": {},\n    \"a\": {},\n    \"added\""}, []string{"splits", "SECRET"},
	},
	{Readme, "---\nconfigs: {config_name: alone}\n---", []string{"- config_name: alone"}, nil},
	{InfosFile, `{"a": {"features": null, "dataset_size": 1}}`, []string{"null"}, []string{"size"}},
	{SplitsFile, `{"splits": ["data", "gone"]}`, []string{"data"}, []string{"gone"}},
}

func TestFit(t *testing.T) {
	for _, c := range cases {
		text := Must(fitted(c.name, c.text))
		Says(t, text, c.has...)
		for _, part := range c.lacks {
			Equal(t, part+" in "+text, strings.Contains(text, part), false)
		}
	}
}

func TestOtherReadmesAreNoCards(t *testing.T) {
	for _, text := range []string{"", "# Notes", "---\nProse: [\n---\n", "---\ntitle: A page\n---\n"} {
		Equal(t, text, Must(fitted(Readme, text)), "")
	}
}

func TestBadHeadersAreRefused(t *testing.T) {
	bomb := "a: &a [" + strings.Repeat("x", 1<<16) + "]\nb: &b [" + strings.Repeat("*a,", 99) + "]\n"
	for text, problem := range map[string]string{
		"license: mit\nconfigs:\n\t- a":                       "line 4",
		"configs: &a [*a]":                                    "limit",
		bomb + "configs: [" + strings.Repeat("*b,", 99) + "]": "limit",
	} {
		_, err := fitted(Readme, "---\n"+text+"\n---\n")
		Fails(t, err, problem)
	}
}

// A card that is accepted as a run starts must not fail it at its end.
func FuzzWhatIsReducedFits(f *testing.F) {
	for _, c := range cases {
		f.Add(c.name, c.text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		reduced, err := reduce(name, []byte(text))
		if err == nil && reduced != "" {
			_, err = folder.fit(Card{Path: name, Text: reduced}, nil)
			Check(t, err)
		}
	})
}
