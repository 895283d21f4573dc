package report

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/chokepoint/chokepoint/internal/result"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]+m")

func checkNoControls(t *testing.T, name, text string) {
	t.Helper()
	at := strings.IndexFunc(text, func(r rune) bool {
		return r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	if at >= 0 || !utf8.ValidString(text) {
		t.Errorf("%s holds a control character or a broken one, near %q", name, text[max(at-20, 0):min(at+20, len(text))])
	}
}

func TestControlCharactersReachNoFormat(t *testing.T) {
	for name, s := range samples() {
		for extension, write := range s.formats() {
			checkNoControls(t, name+"."+extension, written(t, write))
		}
	}
}

func TestColourAddsNothingButColour(t *testing.T) {
	for name, s := range samples() {
		coloured := written(t, s.on(Terminal{Color: true}))
		if plain := written(t, s.on(Terminal{})); coloured == plain || colourCode.ReplaceAllString(coloured, "") != plain {
			t.Errorf("%s in colour is\n%q", name, coloured)
		}
	}
}

func TestTextFitsEveryWidth(t *testing.T) {
	all := samples()
	wide := rowLockResult()
	wide.Verdict.Summary, wide.Statements[0].Text = strings.Repeat("顧客👩‍🔬", 40), strings.Repeat("注文 ", 80)
	all["wide characters"] = resultSample(wide)
	for name, s := range all {
		for _, width := range []int{20, 24, 40, 59, 60, 80, 200} {
			for line := range strings.Lines(written(t, s.on(Terminal{Width: width, Color: true}))) {
				// SQL to paste stays whole, and is all that starts in this colour but for a legend.
				offered := strings.HasPrefix(strings.TrimSpace(line), "\x1b["+string(cyan)+"m") && len(colourCode.FindAllString(line, -1)) == 2
				if ansi.StringWidth(line) > width && !offered {
					t.Errorf("%s overruns %d columns: %q", name, width, line)
				}
			}
		}
	}
}

func TestOddFiguresBreakNoFormat(t *testing.T) {
	for _, figure := range []float64{0, -1, 1e-300, 1e300, math.NaN(), math.Inf(1)} {
		r, mix, system, capacity, e := rowLockResult(), mixResult(), systemResult(), capacityResult(), sampleExperiment()
		for _, v := range []any{r, mix, system, capacity, e} {
			rewrite(reflect.ValueOf(v), func(v reflect.Value) {
				if v.CanFloat() {
					v.SetFloat(figure)
				}
			})
		}
		for _, s := range []sample{resultSample(r), resultSample(mix), resultSample(system), resultSample(capacity), experimentSample(e)} {
			for extension, write := range s.formats() {
				text := written(t, write)
				if extension != "xml" && (strings.Contains(text, "NaN") || strings.Contains(text, "Inf")) {
					t.Errorf("with every figure %v, the %s report shows one that is not a number", figure, extension)
				}
			}
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedWriteIsReported(t *testing.T) {
	for _, s := range []sample{resultSample(rowLockResult()), experimentSample(sampleExperiment())} {
		for extension, write := range s.formats() {
			if err := write(brokenWriter{}); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s: got %v", extension, err)
			}
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"tenant_config_id":     "tenant_config_id",
		"_a_ __b__ c_d_":       `\_a\_ \_\_b\_\_ c_d\_`,
		"<b>&lt;":              "&lt;b&gt;&amp;lt;",
		"a|b\nc":               `a\|b c`,
		"![x](http://h) `y`":   "!\\[x\\](http\\://h) \\`y\\`",
		"@team #12 $1 ~~x~~ *": `@&#8203;team \#12 \$1 \~\~x\~\~ \*`,
		"p95 < 5ms > <a < b":   "p95 < 5ms > &lt;a < b",
		"> quote":              "&gt; quote",
		"- item":               `\- item`,
		"1. item":              `1\. item`,
		"8.4 req/s":            "8.4 req/s",
	} {
		if got := escapeBlock(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestJUnitCountsWhatFailed(t *testing.T) {
	for name, want := range map[string]junitCounts{
		"rowlock": {Tests: 2, Failures: 1}, "hostile": {Tests: 2, Failures: 1}, "none": {Tests: 1}, "watch": {Tests: 1, Errors: 1},
		"comparison": {Tests: 5, Failures: 2}, "experiment": {Tests: 7, Failures: 1, Errors: 1},
		"capacity": {Tests: 3, Failures: 1}, "capacity-met": {Tests: 1}, "capacity-none": {Tests: 1, Failures: 1}, "capacity-unknown": {Tests: 1, Errors: 1},
	} {
		var got junitSuites
		if err := xml.Unmarshal([]byte(written(t, samples()[name].junit)), &got); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.junitCounts != want {
			t.Errorf("%s: got %+v, want %+v", name, got.junitCounts, want)
		}
		if first := got.Suites[0].Cases[0].Name; name == "hostile" && !strings.Contains(first, hostileMarkup) {
			t.Errorf("the threshold's name became %q", first)
		}
	}
}

func TestLargeReportsStaySmall(t *testing.T) {
	r := rowLockResult()
	for i := range 20 {
		r.Gauges = append(r.Gauges, result.Gauge{Name: fmt.Sprintf("queue number %d", i)})
	}
	r.Timeline = sampleTimeline(r, 200)
	r.Statements = slices.Repeat([]result.Statement{{Text: strings.Repeat("x", 50_000), MSPerRequest: 1}}, 100)
	r.Tap.Transactions[0].Steps = slices.Repeat(r.Tap.Transactions[0].Steps, 100)
	r.Tap.Transactions = slices.Repeat(r.Tap.Transactions, 30)
	r.Warnings = slices.Repeat(r.Warnings, 100)
	sweep := func(n int) sample {
		return experimentSample(&result.Experiment{Variants: slices.Repeat([]result.Variant{sampleVariant("pool", 1, 0.1, rowLockResult())}, n)})
	}
	for name, s := range map[string]sample{"a long run": resultSample(r), "a sweep": sweep(24), "a long sweep": sweep(200)} {
		if size := len(written(t, s.html)); size >= 1e6 {
			t.Errorf("the page of %s has %d bytes", name, size)
		}
		if size := len(written(t, s.markdown)); size >= 65_536 {
			t.Errorf("the Markdown of %s has %d bytes, too many for a comment", name, size)
		}
	}
}

func TestAPipeGetsNoColourAndItsWidthFromColumns(t *testing.T) {
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer pipe.Close()
	for columns, want := range map[string]int{"": defaultWidth, "72": 72, "wide": defaultWidth, "-3": defaultWidth} {
		if got := Detect(pipe, environment("COLUMNS", columns)); got != (Terminal{Width: want}) {
			t.Errorf("with COLUMNS=%s: got %+v", columns, got)
		}
	}
}

func environment(name, value string) func(string) (string, bool) {
	return func(asked string) (string, bool) {
		if asked != name {
			return "", false
		}
		return value, true
	}
}
