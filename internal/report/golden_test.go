package report

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/report/page"
	"github.com/chokepoint/chokepoint/internal/result"
)

var update = flag.Bool("update", false, "rewrite the golden reports in testdata")

// sample is one result or experiment, with its writer for each format.
type sample struct {
	text                  func(io.Writer, Terminal) error
	markdown, junit, html func(io.Writer) error
}

func resultSample(r *result.Result) sample {
	return sample{
		func(w io.Writer, t Terminal) error { return Text(w, r, t) },
		func(w io.Writer) error { return Markdown(w, r) },
		func(w io.Writer) error { return JUnit(w, r) },
		func(w io.Writer) error { return HTML(w, r) },
	}
}

func experimentSample(e *result.Experiment) sample {
	return sample{
		func(w io.Writer, t Terminal) error { return ExperimentText(w, e, t) },
		func(w io.Writer) error { return ExperimentMarkdown(w, e) },
		func(w io.Writer) error { return ExperimentJUnit(w, e) },
		func(w io.Writer) error { return ExperimentHTML(w, e) },
	}
}

func samples() map[string]sample {
	all := map[string]sample{}
	for name, r := range sampleResults() {
		all[name] = resultSample(r)
	}
	for name, e := range sampleExperiments() {
		all[name] = experimentSample(e)
	}
	return all
}

func (s sample) on(t Terminal) func(io.Writer) error {
	return func(w io.Writer) error { return s.text(w, t) }
}

// formats holds the writers by file extension.
func (s sample) formats() map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"txt": s.on(Terminal{}), "md": s.markdown, "xml": s.junit, "html": s.html}
}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

var assetHash = regexp.MustCompile(`sha256-[^ ]+`)

// withoutAssets keeps a change of style from rewriting every golden page.
func withoutAssets(html string) string {
	html = strings.NewReplacer(page.Stylesheet(), "", page.Script(), "").Replace(html)
	return assetHash.ReplaceAllString(html, "HASH")
}

func TestReportsMatchTheirGoldenFiles(t *testing.T) {
	for name, s := range samples() {
		for extension, write := range s.formats() {
			// A browser checks the hostile pages, which are too noisy to review.
			if extension != "html" || !strings.HasPrefix(name, "hostile") {
				checkGolden(t, name+"."+extension, withoutAssets(written(t, write)))
			}
		}
	}
	checkGolden(t, "rowlock-narrow.txt", written(t, samples()["rowlock"].on(Terminal{Width: 50})))
}

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs; to see how, run `go test ./internal/report -run Golden -update` and then `git diff`", path)
	}
}
