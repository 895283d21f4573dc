package capture

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
)

func TestRotatedLogsAreJoinedAsTheyLieOnDisk(t *testing.T) {
	const line = `::1 - - [05/Mar/2025:10:00:07 +0000] "GET /orders HTTP/1.1" 200 5` + "\n"
	var members bytes.Buffer
	for range 2 {
		packer := gzip.NewWriter(&members)
		if _, err := packer.Write([]byte(strings.Repeat(line, 2000))); err != nil || packer.Close() != nil {
			t.Fatal(err)
		}
	}
	packed := members.String()
	for want, contents := range map[string][]string{
		"The mix of 4,002 requests":        {"", line, strings.Repeat("\x00", 100_000) + line, packed},
		"b: the gzip file is damaged":      {line, packed[:len(packed)-20]},
		"b: this was taken for curl":       {line, "curl http://shop.test"},
		"a: this is not text":              {"\x28\xb5\x2f\xfd\x00\x58"},
		"a, b: it is empty: give an acces": {"", "\n"},
	} {
		var files []File
		for i, content := range contents {
			files = append(files, File{string(rune('a' + i)), strings.NewReader(content)})
		}
		imported, err := ImportFiles(files, Options{})
		if err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && !strings.Contains(string(imported.YAML), want) {
			t.Errorf("want %q: %v, %+v", want, err, imported)
		}
	}
}
