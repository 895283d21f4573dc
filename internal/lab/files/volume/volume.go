// Package volume owns the places where cached copies live: a folder, or an S3
// bucket. It knows nothing of the inventory, and decides nothing about what to
// keep.
package volume

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
)

// Volume stores objects by id. It is safe for concurrent use, by several
// processes too.
type Volume interface {
	// Name is the same for all who share the volume, and holds no credential.
	Name() string
	// Open returns an object and its size, or an error that is fs.ErrNotExist.
	Open(ctx context.Context, id string) (content io.ReadSeekCloser, sizeBytes int64, err error)
	// Put stores content, which must have sizeBytes. Readers see all of it or
	// what was there before, whatever fails.
	Put(ctx context.Context, id string, content io.Reader, sizeBytes int64) error
	// Delete succeeds if the object is gone, even if it never was there.
	Delete(ctx context.Context, id string) error
	Close() error
}

// objectName is flat and of a fixed alphabet, so that no id can name anything
// outside the volume, or clash with a folder.
func objectName(id string) string {
	digest := sha256.Sum256([]byte(id))
	return hex.EncodeToString(digest[:])
}
