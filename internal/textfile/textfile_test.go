package textfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachEncodingGivesTheSameText(t *testing.T) {
	for name, content := range map[string]string{
		"UTF-8":                "abü€",
		"UTF-8 with a mark":    "\xef\xbb\xbfabü€",
		"UTF-16LE":             "\xff\xfea\x00b\x00\xfc\x00\xac\x20",
		"UTF-16BE":             "\xfe\xff\x00a\x00b\x00\xfc\x20\xac",
		"UTF-16LE and no mark": "a\x00b\x00\xfc\x00\xac\x20",
	} {
		streamed, err := io.ReadAll(NewReader(strings.NewReader(content)))
		if decoded := Decode([]byte(content)); string(decoded) != "abü€" || string(streamed) != "abü€" || err != nil {
			t.Errorf("%s: decoded %q, streamed %q, %v", name, decoded, streamed, err)
		}
		path := filepath.Join(t.TempDir(), "text")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if text, line, err := ReadText(path, "", 1); string(text) != "abü€" || line != 0 || err != nil {
			t.Errorf("%s: read %q, line %d, %v", name, text, line, err)
		}
	}
	if got := Decode([]byte("ab\xfc\x80")); string(got) != "abü€" {
		t.Errorf("Windows-1252: got %q", got)
	}
}

func TestLimitAllowsExactlyItsSize(t *testing.T) {
	if _, err := io.ReadAll(Limit(strings.NewReader(strings.Repeat("x", 1<<20)), 1)); err != nil {
		t.Error(err)
	}
	if _, err := io.ReadAll(Limit(strings.NewReader(strings.Repeat("x", 1<<20+1)), 1)); err == nil {
		t.Error("one byte more was accepted")
	}
}
