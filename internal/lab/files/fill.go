package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
)

var errChecksum = errors.New("the archive's file no longer matches its checksum in the inventory")

func (s *Service) preload(ctx context.Context) error {
	return s.archive.each(func(id string) error {
		s.fillOrWarn(ctx, id)
		return ctx.Err()
	})
}

func (s *Service) fillOrWarn(ctx context.Context, id string) {
	if err := s.fill(ctx, id); err != nil && ctx.Err() == nil {
		s.log.Warn("could not cache an object; the archive goes on serving it", "object", id, "error", err)
	}
}

// fill copies an object from the archive to the volume. The inventory hears of
// the copy last, so a crash at any point leaves it promising nothing half made.
func (s *Service) fill(ctx context.Context, id string) error {
	object, err := s.inventory.Find(ctx, s.volume.Name(), id)
	known := err == nil
	if !known && !errors.Is(err, inventory.ErrUnknown) {
		return err
	}
	if object.Cached { // perhaps since the miss that asked for it
		if content, err := s.openCached(ctx, object); err == nil {
			return content.Close()
		}
	}

	original, err := s.archive.open(id)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	switch {
	case err != nil:
		return err
	case s.cacheBytes > 0 && info.Size() > s.cacheBytes:
		return nil // it would push out everything, itself included
	case !known:
		if object, err = s.catalogue(ctx, id, original); err != nil {
			return err
		}
	case info.Size() != object.SizeBytes:
		return errChecksum
	}

	content := &verifyingReader{source: original, leftBytes: object.SizeBytes, hash: sha256.New(), checksum: object.Checksum}
	if err := s.volume.Put(ctx, id, content, object.SizeBytes); err != nil {
		return fmt.Errorf("write to %s: %w", s.volume.Name(), err)
	}
	object.Cached, object.LastUsed = true, time.Now()
	if err := s.inventory.Save(ctx, object); err != nil {
		return err
	}
	select {
	case s.grown <- struct{}{}:
	default:
	}
	return nil
}

// catalogue records the checksum of a file seen for the first time, and leaves
// the file at its start.
func (s *Service) catalogue(ctx context.Context, id string, original *os.File) (inventory.Object, error) {
	digest := sha256.New()
	sizeBytes, err := io.Copy(digest, original)
	if err == nil {
		_, err = original.Seek(0, io.SeekStart)
	}
	if err != nil {
		return inventory.Object{}, err
	}
	object := inventory.Object{
		Volume: s.volume.Name(), ID: id, SizeBytes: sizeBytes, Checksum: hex.EncodeToString(digest.Sum(nil)), LastUsed: time.Now(),
	}
	return object, s.inventory.Save(ctx, object)
}

// verifyingReader withholds the last bytes of content that fails its checksum.
// An error at EOF would come too late: a writer that knows the size has
// committed by then.
type verifyingReader struct {
	source    io.Reader
	leftBytes int64
	hash      hash.Hash
	checksum  string
	err       error // sticky
}

func (r *verifyingReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.source.Read(p[:min(int64(len(p)), r.leftBytes)])
	r.hash.Write(p[:n])
	r.leftBytes -= int64(n)
	switch {
	case r.leftBytes > 0 && errors.Is(err, io.EOF):
		r.err = io.ErrUnexpectedEOF
	case r.leftBytes > 0:
		r.err = err
	case hex.EncodeToString(r.hash.Sum(nil)) != r.checksum:
		n, r.err = 0, errChecksum
	default:
		r.err = io.EOF
	}
	return n, r.err
}
