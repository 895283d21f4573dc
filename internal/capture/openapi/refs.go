package openapi

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// located is a value, with the file against which its own $refs are resolved.
type located struct {
	value any
	file  string
	// pointer is set if a $ref led here.
	pointer string
}

func (l located) with(value any) located { return located{value: value, file: l.file} }

// files follows $refs. It has no means to reach the network, and the library is
// shown only $refs that stay within one document.
type files struct {
	folder fs.FS
	trees  map[string]any
	errs   map[string]error
	bytes  int
}

// follow returns what a chain of $refs ends in.
func (f *files) follow(from located) (located, error) {
	for range maxFileDepth {
		ref, isRef := objectOf(from.value)["$ref"].(string)
		if !isRef {
			return from, nil
		}
		var err error
		if from, err = f.resolve(ref, from.file); err != nil {
			return from, err
		}
	}
	return from, errors.New("a $ref leads back to itself")
}

func (f *files) resolve(ref, file string) (located, error) {
	address, pointer, _ := strings.Cut(ref, "#")
	if strings.Contains(address, ":") || strings.HasPrefix(address, "//") {
		// The URL is not shown, since it may hold a token.
		return located{}, errors.New("a $ref is a URL, which is never fetched: bundle the spec into one file")
	}
	if address != "" {
		if file = path.Join(path.Dir(file), unescaped(address)); path.IsAbs(address) || !fs.ValidPath(file) {
			return located{}, fmt.Errorf("the $ref to %.80q leaves the spec's folder: bundle the spec into one file", address)
		}
	}
	value, err := f.tree(file)
	if err != nil {
		return located{}, fmt.Errorf("the $ref to %.80q: %w", file, err)
	}
	for token := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		token = strings.NewReplacer("~1", "/", "~0", "~").Replace(unescaped(token))
		if index, err := strconv.Atoi(token); err == nil && index >= 0 && index < len(listOf(value)) {
			value = listOf(value)[index]
		} else if token != "" {
			value = objectOf(value)[token]
		}
	}
	if value == nil {
		return located{}, fmt.Errorf("the $ref %.120q points at nothing", ref)
	}
	return located{value, file, pointer}, nil
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (f *files) tree(name string) (any, error) {
	if _, read := f.trees[name]; !read && f.errs[name] == nil {
		if tree, err := f.read(name); err != nil {
			f.errs[name] = err
		} else {
			f.trees[name] = tree
		}
	}
	return f.trees[name], f.errs[name]
}

func (f *files) read(name string) (any, error) {
	switch {
	case f.folder == nil:
		return nil, errors.New("standard input has no folder: give the spec as a file")
	case !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(name))):
		return nil, errors.New("only .json, .yaml and .yml files are read")
	}
	if info, err := fs.Stat(f.folder, name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("the spec's folder has no such file")
	}
	file, err := f.folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(textfile.Limit(file, MaxMB))
	if f.bytes += len(content); err == nil && f.bytes > MaxMB<<20 {
		err = fmt.Errorf("the spec's files are larger than the limit of %d MB", MaxMB)
	}
	if err != nil {
		return nil, err
	}
	return parse(content)
}
