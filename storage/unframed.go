package storage

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
)

// selfChecking are the endings of the formats whose readers notice that a file is cut short.
var selfChecking = []string{".parquet", ".xz", ".zip", ".wacz"}

// confirmWhole fetches a copied file again if only the closing of the connection ended the answer,
// since a cut looks the same. It fails with ErrChanged unless the two copies are equal.
func (b *webBackend) confirmWhole(ctx context.Context, file Info, response *http.Response) error {
	framed := response.ProtoMajor > 1 || response.ContentLength >= 0 || len(response.TransferEncoding) > 0
	if framed || slices.Contains(selfChecking, strings.ToLower(path.Ext(baseName(file.Name)))) {
		return nil
	}
	file.localCopy.drop()
	file.Size = -1
	_, err := b.localCopies.fetch(ctx, b.store, file)
	return err
}
