package compress

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/dsnet/compress/bzip2"
	unxz "github.com/therootcompany/xz"
	"github.com/ulikunitz/xz"
)

const (
	// maxXzDictionary is four times that of xz -9.
	maxXzDictionary = 256 << 20
	// writtenXzDictionary covers a batch of text, which is all that one stream holds.
	writtenXzDictionary = 1 << 20
)

var errXzDictionary = fmt.Errorf("the xz dictionary is larger than the limit of %d MiB: "+
	"compress the file again with one of the presets of xz", maxXzDictionary>>20)

// newXzReader does not use the writer's library, whose reader takes any dictionary and can take a cut for the end.
// This one would miss a last stream that came together with io.EOF, which the large buffer rules out.
func newXzReader(buffered *bufio.Reader) (io.ReadCloser, error) {
	z, err := unxz.NewReader(buffered, maxXzDictionary)
	return io.NopCloser(z), err
}

func newXzWriter(w io.Writer) (io.WriteCloser, error) {
	return xz.WriterConfig{DictCap: writtenXzDictionary}.NewWriter(w)
}

func newBzip2Writer(w io.Writer) (io.WriteCloser, error) {
	return bzip2.NewWriter(w, &bzip2.WriterConfig{Level: bzip2.BestCompression})
}

// appendStream panics on an error. The settings are fixed and a bytes.Buffer takes everything, so it would be a bug.
func appendStream(dst, src []byte, newWriter func(io.Writer) (io.WriteCloser, error)) []byte {
	out := bytes.NewBuffer(dst)
	w, err := newWriter(out)
	if err != nil {
		panic(err)
	}

	_, err = w.Write(src)
	err = errors.Join(err, w.Close())
	if err != nil {
		panic(err)
	}
	return out.Bytes()
}
