package volume_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
	"github.com/chokepoint/chokepoint/internal/testkit/s3test"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolder(t *testing.T) {
	v, err := volume.OpenFolder(filepath.Join(t.TempDir(), "new", "cache"))
	check(t, err)
	conform(t, v)
}

func TestBucket(t *testing.T) {
	for name, start := range map[string]func(testing.TB) string{"imitation": s3test.Imitation, "SeaweedFS": s3test.SeaweedFS} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, err := volume.OpenBucket(start(t)+"/a/prefix", s3test.Credentials)
			check(t, err)
			conform(t, v)
		})
	}
}

// conform is what every volume must do.
func conform(t *testing.T, v volume.Volume) {
	defer func() { check(t, v.Close()) }()
	put := func(t *testing.T, id, content string) {
		t.Helper()
		check(t, v.Put(t.Context(), id, strings.NewReader(content), int64(len(content))))
	}
	expect := func(t *testing.T, id, want string) {
		t.Helper()
		content, size, err := v.Open(t.Context(), id)
		check(t, err)
		defer content.Close()
		got, err := io.ReadAll(content)
		if err != nil || string(got) != want || size != int64(len(want)) {
			t.Errorf("%s: got %d bytes, a size of %d and %v, want the %d that were put", id, len(got), size, err, len(want))
		}
	}
	expectMissing := func(t *testing.T, id string) {
		t.Helper()
		if _, _, err := v.Open(t.Context(), id); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want fs.ErrNotExist", id, err)
		}
	}

	t.Run("any id keeps its own content", func(t *testing.T) {
		ids := []string{"1/a", "1/a/b", "1/A", "../../out", "/etc", "1/ü ?#%"}
		for _, id := range ids {
			put(t, id, "content of "+id)
		}
		for _, id := range ids {
			expect(t, id, "content of "+id)
		}
	})
	t.Run("put replaces, at any size", func(t *testing.T) {
		for _, content := range []string{"small", strings.Repeat("large", 100_000), ""} {
			put(t, "2/a", content)
			expect(t, "2/a", content)
		}
	})
	t.Run("content can be read from the middle", func(t *testing.T) {
		put(t, "3/a", "0123456789")
		content, _, err := v.Open(t.Context(), "3/a")
		check(t, err)
		defer content.Close()
		_, err = content.Seek(6, io.SeekStart)
		check(t, err)
		if got, err := io.ReadAll(content); err != nil || string(got) != "6789" {
			t.Errorf("got %q and %v, want 6789", got, err)
		}
	})
	t.Run("delete can be repeated", func(t *testing.T) {
		put(t, "4/a", "x")
		check(t, v.Delete(t.Context(), "4/a"))
		check(t, v.Delete(t.Context(), "4/a"))
		expectMissing(t, "4/a")
	})
	t.Run("a put that fails changes nothing", func(t *testing.T) {
		put(t, "5/old", "before")
		for _, end := range []error{errors.New("broken"), io.EOF} {
			for _, id := range []string{"5/old", "5/new"} {
				half := io.MultiReader(bytes.NewReader(make([]byte, 100_000)), iotest.ErrReader(end))
				if v.Put(t.Context(), id, half, 200_000) == nil {
					t.Errorf("%s: content that ends early with %q was accepted", id, end)
				}
			}
		}
		expect(t, "5/old", "before")
		expectMissing(t, "5/new")
	})
}

func TestOpeningAFolderClearsOnlyAbandonedFiles(t *testing.T) {
	dir := t.TempDir()
	old := time.Now().Add(-time.Hour)
	files := []struct {
		name     string
		modified time.Time
		stays    bool
	}{
		{".chokepoint-partial-crashed", old, false},
		{".chokepoint-partial-in-progress", time.Now(), true},
		{"someone-elses", old, true},
	}
	for _, f := range files {
		check(t, os.WriteFile(filepath.Join(dir, f.name), nil, 0o600))
		check(t, os.Chtimes(filepath.Join(dir, f.name), f.modified, f.modified))
	}
	v, err := volume.OpenFolder(dir)
	check(t, err)
	check(t, v.Close())
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(dir, f.name)); (err == nil) != f.stays {
			t.Errorf("%s: stays is %v, want %v", f.name, err == nil, f.stays)
		}
	}
}

func TestBadBucketsAreRefusedWithoutTheirKeys(t *testing.T) {
	for _, address := range []string{"s3://cache", "http://127.0.0.1", "http://127.0.0.1/A_B", "http://key:hunter2@127.0.0.1/cache"} {
		if err := volume.CheckBucket(address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
