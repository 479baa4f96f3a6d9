package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/robotsieve/robotsieve/storage"
)

// An action is a line of a commit, or a row of a checkpoint. Kinds that do not concern a reader leave it empty.
type action struct {
	Definition
	Add     *File      `json:"add"`
	Remove  *reference `json:"remove"`
	Sidecar *reference `json:"sidecar"`
}

type reference struct {
	Path string `json:"path"`
}

// Protocol says what readers and writers of a table must implement.
type Protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Metadata holds a table's schema and properties.
type Metadata struct {
	ID               string            `json:"id"`
	Description      string            `json:"description,omitempty"`
	Format           Format            `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

// Format is that of the data files.
type Format struct {
	Provider string   `json:"provider"`
	Options  struct{} `json:"options"`
}

func readActions(ctx context.Context, store *storage.Store, file storage.Info) (actions []action, err error) {
	if strings.HasSuffix(file.Name, ".json") {
		stream := store.Open(ctx, file)
		defer stream.Close()
		actions, err = parseJSON(stream)
	} else {
		read := func(p []byte, offset int64) error { return store.ReadAt(ctx, file, p, offset) }
		actions, err = parseParquet(readerAt(read), file.Size)
	}
	if err != nil {
		return nil, damaged(file, err)
	}
	return actions, nil
}

func parseJSON(text io.Reader) ([]action, error) {
	var actions []action
	decoder := json.NewDecoder(text)
	for {
		var a action
		err := decoder.Decode(&a)
		switch {
		case err == io.EOF && len(actions) == 0:
			return nil, errors.New("it is empty")
		case err == io.EOF:
			return actions, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, fmt.Errorf("it is cut short in action %d: %w", len(actions)+1, err)
		case err != nil:
			return nil, fmt.Errorf("action %d: %w", len(actions)+1, err)
		}
		actions = append(actions, a)
	}
}

// sidecarName goes by the base name, since a sidecar is always in its table's own folder of sidecars.
func sidecarName(address string) (string, error) {
	name, err := decodePath(address)
	if err != nil {
		return "", fmt.Errorf("its checkpoint names a sidecar wrongly: %w", err)
	}
	return path.Base(name), nil
}
