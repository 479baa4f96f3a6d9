package delta

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/storage"
)

const start = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":"{}","partitionColumns":["k"]}}
`

// A log maps names to contents. A name starts with its version, without the zeros.
type log map[string]string

func (l log) read(t *testing.T) (*Table, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range l {
		if name[0] != '_' {
			name = strings.Repeat("0", 20-strings.Index(name, ".")) + name
		}
		Write(t, dir, LogFolder+"/"+name, text)
	}
	store := storage.New(storage.Options{})
	return Load(t.Context(), store, dir, Must(store.List(t.Context(), storage.Join(dir, LogFolder))))
}

func add(path string) string    { return fmt.Sprintf(`{"add":{"path":%q,"size":1}}`+"\n", path) }
func remove(path string) string { return fmt.Sprintf(`{"remove":{"path":%q}}`+"\n", path) }

const withVector = `{"add":{"path":"a","deletionVector":{"storageType":"u"}}}` + "\n"

// checkpointOf has a page for every few rows, so that rows and pages end in different places.
func checkpointOf(paths ...string) string {
	type file struct {
		Path   string            `parquet:"path"`
		Size   int64             `parquet:"size"`
		Values map[string]string `parquet:"partitionValues"`
	}
	type row struct {
		Add *file `parquet:"add,optional"`
	}
	var out bytes.Buffer
	w := parquet.NewGenericWriter[row](&out, parquet.PageBufferSize(64))
	for _, path := range paths {
		Must(w.Write([]row{{}, {&file{path, 1, map[string]string{"j": "", "k": path}}}}))
	}
	Must(0, w.Close())
	return out.String()
}

const (
	part1 = "5.checkpoint.0000000001.0000000002.parquet"
	part2 = "5.checkpoint.0000000002.0000000002.parquet"
	v2    = "5.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
)

func TestLiveFiles(t *testing.T) {
	for name, c := range map[string]struct {
		log  log
		want string
	}{
		"removed":      {log{"0.json": start + add("a") + add("b"), "1.json": remove("a")}, "b"},
		"restored":     {log{"0.json": start + add("a"), "1.json": remove("a"), "2.json": add("a")}, "a"},
		"encoded":      {log{"0.json": start + add("%253A+%20b") + add("c%3Dd"), "1.json": remove("c=d")}, "%3A+ b"},
		"vector gone":  {log{"0.json": start + withVector, "1.json": add("a") + remove("a")}, "a"},
		"leftovers":    {log{"0.json": start + add("a"), "1.json.tmp": "{", "_last_checkpoint": "{"}, "a"},
		"counted":      {log{"0.json": start + add("a"), "0.crc": `{"numFiles":1,"tableSizeBytes":1}`}, "a"},
		"cleaned":      {log{"5.checkpoint.parquet": checkpointOf("a", "b"), "6.json": start + remove("a")}, "b"},
		"parts":        {log{part1: checkpointOf("a"), part2: checkpointOf("b"), "6.json": start}, "a,b"},
		"lacking part": {log{"4.checkpoint.parquet": checkpointOf("a"), part2: "", "5.json": start + add("b")}, "a,b"},
		"sidecar": {
			log{v2: start + `{"sidecar":{"path":"s.parquet"}}`, "_sidecars/s.parquet": checkpointOf("a")}, "a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			table, err := c.log.read(t)
			Check(t, err)
			var paths []string
			for _, f := range table.Files {
				paths = append(paths, f.Path)
			}
			Equal(t, "live", strings.Join(paths, ","), c.want)
		})
	}
}

func TestRefusals(t *testing.T) {
	for want, more := range map[string]log{
		"00001.json is missing": {"2.json": add("b")},
		"has a gap":             {"_last_checkpoint": `{"version":1}`},
		"no whole checkpoint":   {part1: checkpointOf("a"), "6.json": add("b")},
		"cut short in action 2": {"1.json": add("b") + remove("a")[:12]},
		"it is empty":           {"1.json": ""},
		"it counts 2 files":     {"0.crc": `{"numFiles":2,"tableSizeBytes":2}`},
		"is not Parquet":        {"0.checkpoint.parquet": checkpointOf("a")[:99]},
		"a sidecar":             {v2: start + `{"sidecar":{"path":"s.parquet"}}`},
		"lacks the protocol":    {"0.json": add("a")},
		"deletion vectors":      {"1.json": withVector + remove("a")},
		"reader version 4":      {"1.json": `{"protocol":{"minReaderVersion":4}}`},
		`feature "later"`:       {"1.json": `{"protocol":{"minReaderVersion":3,"readerFeatures":["later"]}}`},
		"column mapping":        {"1.json": `{"metaData":{"configuration":{"delta.columnMapping.mode":"id"}}}`},
		"shallow clone":         {"1.json": add("s3://other/a")},
		`file "../a"`:           {"1.json": add("%2E%2E/a")},
		`removes "file:/t/a"`:   {"1.json": remove("file:/t/a")},
		"invalid URL escape":    {"1.json": remove("100%")},
	} {
		l := log{"0.json": start + add("a")}
		maps.Copy(l, more)
		_, err := l.read(t)
		Fails(t, err, want)
	}
}

func TestCheckpointKeepsValuesWithTheirFiles(t *testing.T) {
	var paths []string
	for i := range 700 {
		paths = append(paths, fmt.Sprint(i))
	}
	table := Must(log{"5.checkpoint.parquet": checkpointOf(paths...), "6.json": start}.read(t))
	Equal(t, "files", len(table.Files), len(paths))
	for _, f := range table.Files {
		Equal(t, "values", f.Partition, map[string]string{"j": "", "k": f.Path})
	}
}

func TestCopyHasNoFeatureThatNeedsHistory(t *testing.T) {
	table := Must(log{"0.json": `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,
		"readerFeatures":["deletionVectors"],"writerFeatures":["rowTracking","deletionVectors","checkConstraints"]}}
		{"metaData":{"format":{"provider":"parquet"},"partitionColumns":["j","k"],
		"configuration":{"delta.enableRowTracking":"true","delta.constraints.a":"n > 0"}}}`}.read(t))
	file := File{Path: "k:1/a%20 ?#é", Size: 3, Partition: map[string]string{"k": "v"}}
	plans := Plans{}
	Check(t, plans.Add(&Member{File: file, Table: &table.Definition, Folder: "/t"}, "t/"+file.Path))
	other := &Member{File: file, Table: &table.Definition, Folder: "/u"}
	Fails(t, plans.Add(other, "t/"+file.Path), "would share an output folder")
	commit := plans["t/"].Commit("seed", []Written{{file.Path, 3, 2}})
	Says(t, commit, `{"j":null,"k":"v"}`, `{\"numRecords\":2}`)

	copied := Must(log{"0.json": commit}.read(t))
	Equal(t, "path", copied.Files[0].Path, file.Path)
	Equal(t, "protocol", *copied.Protocol, Protocol{1, 7, nil, []string{"checkConstraints"}})
	Equal(t, "properties", copied.Metadata.Configuration, map[string]string{"delta.constraints.a": "n > 0"})
}

func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(checkpointOf("a", "b")))
	f.Fuzz(func(t *testing.T, data []byte) {
		actions, _ := parseParquet(bytes.NewReader(data), int64(len(data)))
		for _, a := range actions {
			if a.Add != nil && a.Add.Path == "" {
				t.Error("a file has no path")
			}
		}
	})
}
