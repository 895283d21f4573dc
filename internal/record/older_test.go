package record

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAnOlderReleaseIsWarnedOfNodes(t *testing.T) {
	for warnings, nodes := range [][]NodeInfo{nil, {{Name: "standby-1"}}} {
		path := filepath.Join(t.TempDir(), FileName)
		w, err := Create(path)
		if err != nil {
			t.Fatal(err)
		}
		_ = w.Write(Record{Header: &Header{Format: Format, Nodes: nodes}}) // Close returns the first failure
		_ = w.Write(Record{End: &End{Reason: EndComplete}})
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		zip, err := gzip.NewReader(file)
		if err != nil {
			t.Fatal(err)
		}
		lines, err := io.ReadAll(zip)
		if err != nil || strings.Count(string(lines), `"kind":"warning"`) != warnings {
			t.Errorf("want %d warnings, got %v in %s", warnings, err, lines)
		}
		read := 0
		if err := ReadFiles([]string{path}, func(Record) { read++ }); err != nil || read != 2 {
			t.Errorf("read %d records, with %v", read, err)
		}
	}
}
