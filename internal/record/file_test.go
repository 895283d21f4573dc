package record

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func save(t *testing.T, records ...Record) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	w, err := Create(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func saveBytes(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.gz")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func packed(text string) []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, _ = zip.Write([]byte(text))
	_ = zip.Close()
	return out.Bytes()
}

func readAll(paths ...string) ([]Record, error) {
	var all []Record
	err := ReadFiles(paths, func(r Record) { all = append(all, r) })
	return all, err
}

func TestARecordingReadsBackAsWrittenFromItsFolder(t *testing.T) {
	want := []Record{
		{Header: &Header{Format: Format, Mode: ModeRun}},
		{At: 5, Statement: &Statement{ID: 1, Text: strings.Repeat("long ", 100_000)}},
		{At: 9, End: &End{Reason: EndComplete}},
	}
	got, err := readAll(filepath.Dir(save(t, want...)))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("read %d records, error %v", len(got), err)
	}
}

type memoryFile struct {
	bytes.Buffer
	full bool
}

func (m *memoryFile) Write(p []byte) (int, error) {
	if m.full {
		return 0, errors.New("no space left on device")
	}
	return m.Buffer.Write(p)
}

func (m *memoryFile) Close() error { return nil }

func TestAFullDiskIsReportedAndLeavesWhatWasFlushed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := &memoryFile{}
		w := NewWriter("out.gz", file)
		_ = w.Write(Record{Header: &Header{Format: Format}})
		_ = w.Write(Record{At: 1, Gauge: &Gauge{Name: "kept"}})
		time.Sleep(flushEvery + time.Millisecond)
		_ = w.Write(Record{At: 2, Gauge: &Gauge{Name: "lost"}})
		file.full = true
		if err := w.Close(); err == nil || !strings.Contains(err.Error(), "out.gz: no space left") {
			t.Errorf("Close returned %v", err)
		}
		got, err := readAll(saveBytes(t, file.Bytes()))
		if err != nil || len(got) != 2 || got[1].Gauge.Name != "kept" {
			t.Errorf("read %+v, error %v", got, err)
		}
	})
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	const header = `{"header":{"format":1}}` + "\n"
	flipped := packed(header + `{"at_ns":1}` + "\n")
	flipped[len(flipped)-6] ^= 1
	for want, content := range map[string][]byte{
		"not gzipped":            []byte("hello, this is plain text"),
		"ends before its header": packed(""),
		"no header":              packed(`{"at_ns":1}` + "\n"),
		"has format 7":           packed(`{"header":{"format":7,"mode":{}}}` + "\n"),
		"damaged at line 2":      packed(header + "{oops\n"),
		"invalid checksum":       flipped,
		"runs backwards":         packed(header + `{"at_ns":5}` + "\n" + `{"at_ns":4}` + "\n"),
		"second header":          packed(header + header),
		"limit of 16 MiB":        packed(header + strings.Repeat(" ", maxLineBytes+1)),
		"200 times its size":     packed(header + strings.Repeat("{}"+strings.Repeat(" ", 1<<16)+"\n", 400)),
	} {
		if _, err := readAll(saveBytes(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func shard(t *testing.T, run string, index int, loads, each int, latency time.Duration) string {
	t.Helper()
	records := []Record{
		{Header: &Header{Format: Format, Shard: &Shard{Index: index, Count: 2, Run: run}}},
		{Step: &Step{Purpose: PurposeLoad, Rate: 100}},
		{Phase: &Phase{Name: PhaseMeasure}},
	}
	for range loads {
		requests := Requests{Name: "get", Scheduled: int64(each)}
		for range each {
			requests.OK.Add(latency)
		}
		records = append(records, Record{Load: &Load{EndedOK: int64(each), Requests: []Requests{requests}}})
	}
	return save(t, append(records, Record{Phase: &Phase{Name: PhaseDone}}, Record{End: &End{Reason: EndComplete}})...)
}

func TestShardsMergeByAddingHistograms(t *testing.T) {
	records, err := readAll(shard(t, "a", 1, 5, 2, time.Second), shard(t, "a", 0, 3, 330, 10*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	var latency Histogram
	var ended int64
	for _, r := range records {
		if r.Phase != nil && r.Phase.Name == PhaseDone {
			break
		}
		if r.Load != nil {
			ended += r.Load.EndedOK
			for _, requests := range r.Load.Requests {
				latency.Merge(requests.OK)
			}
		}
	}
	if ended != 1000 || latency.Quantile(0.95) != 10*time.Millisecond || latency.Quantile(1) != time.Second {
		t.Errorf("%d ended, p95 %v, max %v", ended, latency.Quantile(0.95), latency.Quantile(1))
	}
}

func TestAWrongSetOfShardsIsRefusedByName(t *testing.T) {
	zero, foreign := shard(t, "a", 0, 1, 1, 1), shard(t, "b", 1, 1, 1, 1)
	whole := save(t, Record{Header: &Header{Format: Format}})
	killed := save(t, Record{Header: &Header{Format: Format, Shard: &Shard{Index: 1, Count: 2, Run: "a"}}})
	for want, paths := range map[string][]string{
		"shard 1/2 is missing":                 {zero},
		"shard 0/2 is given twice: " + zero:    {zero, zero},
		foreign + " is a shard of another run": {zero, foreign},
		whole + " is a whole run":              {zero, whole},
		killed + " ends before its run did":    {zero, killed},
	} {
		if _, err := readAll(paths...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestAHistogramKeepsItsMeanExactAndItsExtremesWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, int64(time.Hour)), 1, 200).Draw(t, "values")
		var halves [2]Histogram
		var sum, largest int64
		for i, v := range values {
			halves[i%2].Add(time.Duration(v))
			sum, largest = sum+v, max(largest, v)
		}
		h := halves[0]
		h.Merge(halves[1])
		if h.Count() != int64(len(values)) || (h.Mean()-time.Duration(sum/h.Count())).Abs() > 1 {
			t.Fatalf("count %d, mean %v", h.Count(), h.Mean())
		}
		if off := time.Duration(largest) - h.Quantile(1); off < 0 || off > time.Duration(largest/100) {
			t.Fatalf("max is %v, want %v", h.Quantile(1), time.Duration(largest))
		}
	})
}
