package record

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// logged returns the lines of a shard, and the folder where it saved the same.
func logged(t *testing.T, index, count int) (lines []string, dir string) {
	t.Helper()
	var log strings.Builder
	dir = t.TempDir()
	w, err := Start(dir, &log)
	if err != nil {
		t.Fatal(err)
	}
	_ = w.Write(Record{Header: &Header{Format: Format, Shard: &Shard{Index: index, Count: count, Run: "a"}}})
	_ = w.Write(Record{Step: &Step{Purpose: PurposeLoad, Rate: 1}})
	random := rand.New(rand.NewPCG(1, uint64(index)))
	for range 3000 {
		_ = w.Write(Record{Load: &Load{Bytes: random.Int64N(1 << 50)}})
	}
	_ = w.Write(Record{End: &End{Reason: EndComplete}})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(log.String())), dir
}

func readText(text string) (all []Record, err error) {
	err = Read(strings.NewReader(text), []string{"-"}, func(r Record) { all = append(all, r) })
	return all, err
}

func TestMixedAndDecoratedLogsReadAsTheirFilesDo(t *testing.T) {
	zero, zeroDir := logged(t, 0, 2)
	one, oneDir := logged(t, 1, 2)
	var log strings.Builder
	for i := range max(len(zero), len(one)) {
		for pod, lines := range [][]string{one, zero} {
			if i >= len(lines) {
				continue
			}
			if len(lines[i]) > 4096 {
				t.Errorf("a line of %d bytes does not cross a pipe in one piece", len(lines[i]))
			}
			fmt.Fprintf(&log, "[pod/load-%d/chokepoint] 2030-01-31T12:00:00.1Z unfinished progress%s\r\n", pod, strings.TrimSpace(lines[i]))
			log.WriteString("16 users  8.4 req/s " + strings.Repeat("█", i*10_000) + "\n")
		}
	}
	want, fileErr := readAll(zeroDir, oneDir)
	got, err := readText(log.String())
	if fileErr != nil || err != nil || len(got) != 3003 || !reflect.DeepEqual(got, want) {
		t.Errorf("%d records from the log (%v), %d from the files (%v)", len(got), err, len(want), fileErr)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log.String())
	if got, err := readText(wide); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%d records from the log in UTF-16 (%v)", len(got), err)
	}
}

func TestALogCutInALineOpensLikeAKilledRun(t *testing.T) {
	lines, _ := logged(t, 0, 1)
	got, err := readText(strings.Join(lines[:6], "") + lines[6][:99])
	if err != nil || len(got) < 100 || got[len(got)-1].Load == nil {
		t.Errorf("%d records, error %v", len(got), err)
	}
}

func TestABrokenLogIsRefusedWithItsCause(t *testing.T) {
	lines, _ := logged(t, 0, 1)
	for want, log := range map[string][]string{
		"--tail=-1":                          lines[3:],
		"part 3 of a recording stands where": slices.Delete(slices.Clone(lines), 2, 3),
		"shard 0/1 is given twice":           slices.Concat(lines, lines),
		"stdin is not a recording":           {strings.Repeat("\x00", maxLogPreamble+1<<20), lines[0]},
	} {
		if _, err := readText(strings.Join(log, "")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
