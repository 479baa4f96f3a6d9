package cards

// This file finds the features of a config whose card states none. The library takes them from the first rows of
// the first file. A verdict column may be null in all of those, and no later value then fits its type. So the card of
// annotated files has to state all features, and those of the input are found here as the library would find them.

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/internal/format"
	"github.com/robotsieve/robotsieve/internal/format/table"
	"github.com/robotsieve/robotsieve/internal/format/textfile"
	"github.com/robotsieve/robotsieve/storage"
)

// inferredKey holds, in a reduced card, the features that only a folder with added columns states.
const inferredKey = "inferred_features"

// These are how much the library reads to find the types.
const (
	typedJSONBytes = 10 << 20
	typedCSVRows   = 10_000
	typedSamples   = 5
)

var errNoFeatures = errors.New("the file's features are not known")

// plainConfigKeys leave the reading of a config's files as it is by default.
var plainConfigKeys = []string{"config_name", "data_files", "data_dir", "default"}

// Infer adds to each README the features of its configs that state none. The files are the data, sorted by Rel.
func Infer(ctx context.Context, store *storage.Store, all []Card, files []storage.Entry) error {
	var inputs Folder
	byPath := map[string]storage.Info{}
	for _, file := range files {
		inputs.Shards = append(inputs.Shards, Shard{Path: file.Rel, Rows: 1})
		byPath[file.Rel] = file.Info
	}

	for i, card := range all {
		dir, base := path.Split(card.Path)
		hasInfos := slices.ContainsFunc(all, func(other Card) bool { return other.Path == dir+InfosFile })
		if base != Readme || hasInfos {
			continue
		}
		read := func(rel string) ([]field, error) { return readFields(ctx, store, byPath[dir+rel], rel) }
		text, err := inputs.below(dir).inferReadme(card.Text, read)
		if err != nil {
			return err
		}
		all[i].Text = text
	}
	return nil
}

func (f Folder) inferReadme(text string, read func(rel string) ([]field, error)) (string, error) {
	root, err := parseMapping([]byte(text))
	if err != nil {
		return "", err
	}

	infos := items(lookUp(root, "dataset_info"))
	for _, config := range configsOf(root) {
		info := namedAs(config, infos)
		shards := f.shardsOf(config)
		if len(shards) == 0 || !isPlain(config) || info != nil && lookUp(info, "features") != nil {
			continue
		}
		fields, err := read(shards[0].Path)
		if errs.OfStorage(err) {
			return "", err
		}
		if err != nil || len(fields) == 0 {
			continue // a corrupt file fails by itself, when its turn comes
		}

		if info == nil {
			info = mapping("config_name", scalar(configName(config)))
			infos = append(infos, info)
			setKey(root, "dataset_info", list(infos...))
		}
		setKey(info, inferredKey, featuresOf(fields))
	}
	return spellYAML(root)
}

func isPlain(config *yaml.Node) bool {
	for pair := range slices.Chunk(config.Content, 2) {
		if !slices.Contains(plainConfigKeys, pair[0].Value) {
			return false
		}
	}
	return true
}

// readFields returns none for a format whose files state their types.
func readFields(ctx context.Context, store *storage.Store, file storage.Info, rel string) ([]field, error) {
	codec := format.Detect(rel).Codec
	if format.Detect(rel).Is(format.Tar) {
		stream := store.Open(ctx, file)
		defer stream.Close()
		unpacked := codec.NewReader(stream)
		defer unpacked.Close()
		return sampleFields(unpacked)
	}

	plain, _ := format.Strip(rel)
	read := textReaders[strings.ToLower(path.Ext(plain))]
	if read == nil {
		return nil, nil
	}
	text := textfile.New(ctx, table.Source{Store: store, File: file, Codec: codec})
	defer text.Close()
	return read(text)
}

var textReaders = map[string]func(io.Reader) ([]field, error){
	".json":   jsonFields,
	".jsonl":  jsonFields,
	".ndjson": jsonFields,
	".csv":    func(text io.Reader) ([]field, error) { return csvFields(text, ',') },
	".tsv":    func(text io.Reader) ([]field, error) { return csvFields(text, '\t') },
}

// jsonFields reads JSON Lines, or an array of objects.
func jsonFields(text io.Reader) (fields []field, err error) {
	buffered := bufio.NewReader(text)
	start, _ := buffered.Peek(100) // the decoder meets any error again
	tokens := json.NewDecoder(buffered)
	tokens.UseNumber()
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte("[")) {
		if _, err := tokens.Token(); err != nil {
			return nil, err
		}
	}

	typer := jsonTyper{ofLines: true}
	for tokens.More() && tokens.InputOffset() < typedJSONBytes {
		row, err := typer.read(tokens, 0)
		if err != nil {
			return nil, err
		}
		fields = typer.mergeFields(fields, row.fields)
	}
	return fields, nil
}

func csvFields(text io.Reader, separator rune) ([]field, error) {
	records := csv.NewReader(text)
	records.Comma = separator
	records.LazyQuotes = true
	names, err := records.Read()
	if err != nil {
		return nil, err
	}
	if len(names) < 2 || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil, errNoFeatures // the separator is another, or pandas renames the columns
	}

	fields := make([]field, len(names))
	for i, name := range names {
		fields[i].name = cmp.Or(name, "Unnamed: "+strconv.Itoa(i))
		fields[i].valueType.name = nullType
	}
	blank := make([]bool, len(names))
	for range typedCSVRows {
		cells, err := records.Read()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
		for i, cell := range cells {
			blank[i] = blank[i] || cell == ""
			fields[i].valueType = jsonTyper{}.merge(fields[i].valueType, valueType{name: cellType(cell)})
		}
	}

	for i := range fields {
		fields[i].valueType.name = pandasType(fields[i].valueType.name, blank[i])
	}
	return fields, nil
}

func cellType(cell string) string {
	if _, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return intType
	}
	if _, err := strconv.ParseFloat(cell, 64); err == nil {
		return floatType
	}
	switch strings.ToLower(cell) {
	case "":
		return nullType
	case "true", "false":
		return boolType
	}
	return stringType
}

// pandasType allows for pandas, which has no nulls among integers or booleans.
func pandasType(ofCells string, hasBlanks bool) string {
	switch {
	case ofCells == intType && hasBlanks:
		return floatType
	case ofCells == nullType, ofCells == mixedType, ofCells == boolType && hasBlanks:
		return stringType
	}
	return ofCells
}

// memberTypes has the usual endings of a sample's members, other than json, by the type that each loads as.
var memberTypes = map[string][]string{
	stringType: {"txt", "text", "transcript"},
	intType:    {"cls", "cls2", "index", "inx", "id"},
	"image":    {"jpg", "jpeg", "png", "webp", "gif", "bmp", "tif", "tiff"},
	"audio":    {"wav", "flac", "mp3", "ogg", "opus"},
	"video":    {"mp4", "mkv", "avi", "mov"},
	"binary":   {"html", "htm", "pdf", "bin"},
}

func sampleFields(shard io.Reader) (fields []field, err error) {
	members := tar.NewReader(shard)
	keys := map[string]bool{}
	for {
		member, err := members.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}

		folder, base := path.Split(member.Name)
		stem, suffix, dotted := strings.Cut(base, ".")
		if member.Typeflag != tar.TypeReg || !dotted || stem == "" || strings.HasPrefix(stem, "__") {
			continue
		}
		keys[folder+stem] = true
		if len(keys) > typedSamples {
			break
		}
		content, err := memberType(members, strings.ToLower(path.Ext(base)[1:]))
		if err != nil {
			return nil, err
		}
		fields = jsonTyper{}.mergeFields(fields, []field{{suffix, content}})
	}

	text := valueType{name: stringType}
	return append(fields, field{"__key__", text}, field{"__url__", text}), nil
}

func memberType(content io.Reader, ending string) (valueType, error) {
	if ending == "json" {
		tokens := json.NewDecoder(content)
		tokens.UseNumber()
		return jsonTyper{}.read(tokens, 0)
	}
	for name, endings := range memberTypes {
		if slices.Contains(endings, ending) {
			return valueType{name: name}, nil
		}
	}
	return valueType{}, errNoFeatures
}
