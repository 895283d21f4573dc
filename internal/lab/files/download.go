package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
)

// sourceHeader says where a download came from: "cache" or "archive".
const sourceHeader = "X-Source"

// ServeHTTP routes by hand, because ServeMux answers a climbing path with a
// redirect to wherever it leads.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, isFile := strings.CutPrefix(r.URL.Path, "/files/")
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "use GET or HEAD", http.StatusMethodNotAllowed)
	case r.URL.Path == "/health":
		s.showHealth(w, r)
	case !isFile:
		http.Error(w, "files are at /files/ID/PATH", http.StatusNotFound)
	case !validID(id):
		http.Error(w, `a file is named /files/ID/PATH, with no empty, "." or ".." part`, http.StatusBadRequest)
	default:
		s.download(w, r, id)
	}
}

// showHealth leaves the volume out, since the service works without it.
func (s *Service) showHealth(w http.ResponseWriter, r *http.Request) {
	if _, err := s.inventory.Find(r.Context(), s.volume.Name(), ""); !errors.Is(err, inventory.ErrUnknown) {
		s.refuseWithoutInventory(w, r, err)
		return
	}
	fmt.Fprintln(w, "up")
}

func (s *Service) refuseWithoutInventory(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.log.Error("the inventory does not answer", "error", err)
	}
	http.Error(w, "the inventory does not answer", http.StatusServiceUnavailable)
}

func (s *Service) download(w http.ResponseWriter, r *http.Request, id string) {
	ctx := r.Context()
	object, err := s.lookUp(ctx, id)
	if err != nil && !errors.Is(err, inventory.ErrUnknown) {
		s.refuseWithoutInventory(w, r, err)
		return
	}
	if object.Cached {
		content, err := s.openCached(ctx, object)
		if err == nil {
			defer content.Close()
			s.uses.note(id, time.Now())
			send(w, r, "cache", object.Checksum, content)
			return
		}
		s.warnOfFallback(ctx, id, err)
	}

	original, err := s.archive.open(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "there is no such file", http.StatusNotFound)
	case err != nil:
		s.log.Error("could not read the archive", "object", id, "error", err)
		http.Error(w, "the archive cannot be read", http.StatusInternalServerError)
	default:
		defer original.Close()
		s.fills.add(id)
		send(w, r, "archive", object.Checksum, original)
	}
}

func (s *Service) warnOfFallback(ctx context.Context, id string, cause error) {
	if ctx.Err() == nil {
		s.log.Warn("the cached copy cannot be read; falling back to the archive", "object", id, "error", cause)
	}
}

// openCached returns the copy that the inventory promises.
func (s *Service) openCached(ctx context.Context, o inventory.Object) (io.ReadSeekCloser, error) {
	content, sizeBytes, err := s.volume.Open(ctx, o.ID)
	if err != nil {
		return nil, err
	}
	if sizeBytes != o.SizeBytes {
		return nil, errors.Join(fmt.Errorf("it has %d bytes, not %d", sizeBytes, o.SizeBytes), content.Close())
	}
	// An open file outlives its deletion, and only a bare one gets sendfile.
	if _, isFile := content.(*os.File); isFile {
		return content, nil
	}
	return &resumingReader{source: content, sizeBytes: sizeBytes, replace: func(cause error) (io.ReadSeekCloser, error) {
		s.warnOfFallback(ctx, o.ID, cause)
		return s.archive.open(o.ID)
	}}, nil
}

func send(w http.ResponseWriter, r *http.Request, source, checksum string, content io.ReadSeeker) {
	header := w.Header()
	header.Set(sourceHeader, source)
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	if checksum != "" {
		header.Set("ETag", `"`+checksum+`"`)
	}
	http.ServeContent(w, r, "", time.Time{}, content)
}
