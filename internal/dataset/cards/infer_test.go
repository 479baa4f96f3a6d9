package cards

import (
	"archive/tar"
	"bytes"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/robotsieve/robotsieve/internal/format/table"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

func shardOf(namesAndTexts ...string) string {
	var shard bytes.Buffer
	w := tar.NewWriter(&shard)
	for i := 0; i < len(namesAndTexts); i += 2 {
		text := namesAndTexts[i+1]
		Must(0, w.WriteHeader(&tar.Header{Name: namesAndTexts[i], Size: int64(len(text))}))
		Must(w.Write([]byte(text)))
	}
	Must(0, w.Close())
	return shard.String()
}

// featuresFor returns, on one line, the features in the card of a folder that has one file.
func featuresFor(t *testing.T, header, rel, data string, added []table.Field) string {
	t.Helper()
	store := storage.New(storage.Options{})
	dir := t.TempDir()
	Write(t, dir, rel, data)
	all := []Card{{Path: Readme, Text: header}}
	Check(t, Infer(t.Context(), store, all, Must(store.List(t.Context(), dir))))

	card := Must(Folder{Shards: []Shard{{rel, 1, "0"}}, Added: added}.Fit(all))[0].Text
	if strings.Contains(card, inferredKey) {
		t.Errorf("the card has a key that the library does not know:\n%s", card)
	}
	root := Must(parseMapping(headerOf(card)))
	features := lookUp(items(lookUp(root, "dataset_info"))[0], "features")
	if features == nil {
		return ""
	}
	features.Style = yaml.FlowStyle
	return strings.NewReplacer(`"`, "", "name: ", "", "dtype: ", "", "\n", "").Replace(Must(spellYAML(features)))
}

func headerOf(card string) []byte { return header.FindSubmatch([]byte(card))[1] }

// Without features the library would give a verdict column that starts with nulls a type that no value fits.
func TestAnnotatedCardStatesAllFeatures(t *testing.T) {
	added := []table.Field{{Name: "at", Type: table.Timestamp}}
	const bare = "dataset_info: {license: mit}"
	for _, c := range []struct{ header, rel, data, want string }{
		{
			bare, "a.json",
			`{"n":1,"day":"2020-01-01","tags":[],"m":{"a":1}}` + "\n" + `{"n":1.5,"tags":["x"],"m":{"b":1},"ok":true}`,
			"[{n, float64}, {day, timestamp[s]}, {tags, list: {string}}, {m, json}, {ok, bool}, " +
				"{at, timestamp[us, tz=UTC]}]",
		},
		{bare, "a.csv", "url,n,gap\nu,1,\nv,2,3\n", "[{url, string}, {n, int64}, {gap, float64}, {at, string}]"},
		{
			bare, "a.tar", shardOf("0.jpg", "", "0.json", `{"url":"u"}`),
			"[{jpg, image}, {json, struct: [{url, string}, {at, string}]}, {__key__, string}, {__url__, string}]",
		},
		{
			"dataset_info: {features: [{name: meta.json, struct: []}]}", "a.tar", "",
			"[{meta.json, struct: [{at, string}]}]",
		},
		{bare, "a.tar", shardOf("0.npy", "", "0.json", "{}"), ""},
		{bare, "a.parquet", "", ""},
	} {
		Equal(t, c.rel, featuresFor(t, c.header, c.rel, c.data, added), c.want)
	}
	Equal(t, "a folder with no added column", featuresFor(t, bare, "a.jsonl", `{"n":1}`, nil), "")
}
