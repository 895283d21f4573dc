package investigate

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
)

// hotRowRecording writes a run against a hot row, with a step of the given
// length for each number of users: 20 samples a second of as many backends,
// locks in a third of them, and loads and counters twice a second.
func hotRowRecording(t testing.TB, length, every time.Duration, users ...int) string {
	path := filepath.Join(t.TempDir(), record.FileName)
	w, err := record.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	var now time.Duration
	write := func(r record.Record) {
		r.At = now
		_ = w.Write(r) // Close returns the first failure
	}
	random := rand.New(rand.NewPCG(1, 2))
	write(record.Record{Header: &record.Header{
		Format: record.Format, Mode: record.ModeRun, Requests: []record.RequestInfo{{Name: "order", Weight: 1}}, Thresholds: []string{"p95 < 1s"},
	}})
	write(record.Record{Server: &record.Server{Version: "16.4", Database: "shop", Monitor: true, RoundTrip: time.Millisecond}})
	write(record.Record{Client: &record.Client{ID: 1, Database: "shop", Role: "app"}})
	write(record.Record{Statement: &record.Statement{ID: 3141592653, Text: "UPDATE stock SET n = n - ? WHERE id = ?"}})
	for _, n := range users {
		write(record.Record{Step: &record.Step{Purpose: record.PurposeLoad, Users: n, Duration: length}})
		write(record.Record{Phase: &record.Phase{Name: record.PhaseMeasure}})
		for tick := 1; tick <= int(length/every); tick++ {
			now += every
			write(record.Record{Activity: hotRowSample(random, n, tick%3 == 0)})
			if now%(500*time.Millisecond) != 0 {
				continue
			}
			requests := record.Requests{Name: "order", Scheduled: 50, Statuses: map[int]int64{200: 50}}
			load := &record.Load{Span: 500 * time.Millisecond, EndedOK: 50, InFlight: int64(n)}
			for range 50 {
				gap := 10*time.Millisecond + time.Duration(random.IntN(8)-4)*100*time.Microsecond
				requests.OK.Add(time.Duration(n) * gap)
				load.Gaps.Add(gap)
			}
			load.Requests = []record.Requests{requests}
			write(record.Record{Load: load})
			write(record.Record{Counters: &record.Counters{Commits: now.Milliseconds() / 10, WALBytes: now.Microseconds()}})
			write(record.Record{CPU: &record.CPU{Cores: 4, Busy: now / 2, Generator: record.ProcessCPU{Used: now / 50}, Database: &record.ProcessCPU{Used: now / 5}}})
		}
		write(record.Record{Phase: &record.Phase{Name: record.PhaseDone}})
	}
	write(record.Record{End: &record.End{Reason: record.EndComplete}})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func hotRowSample(random *rand.Rand, backends int, withLocks bool) *record.Activity {
	const holder = 40000
	a := &record.Activity{}
	if withLocks {
		a.Locks = &record.Locks{Held: []record.HeldLock{{PID: holder, Mode: "RowExclusiveLock", Table: "public.stock"}}}
	}
	for i := range backends {
		age := random.Int64N(int64(backends) * 10_000)
		b := record.Backend{PID: holder + i, Client: 1, State: record.StateActive, Wait: "Lock:tuple", Statement: 3141592653, TransactionUS: age + 300, StatementUS: age, StateUS: age}
		if i == 0 {
			b.State, b.Wait, b.Wrote = record.StateIdleTx, "", true
		} else if withLocks {
			a.Locks.Waits = append(a.Locks.Waits, record.LockWait{PID: b.PID, Type: "tuple", Mode: "ExclusiveLock", Table: "public.stock", Row: 1, Blocker: b.PID - 1, Root: holder})
		}
		a.Backends = append(a.Backends, b)
	}
	return a
}

func BenchmarkReplayOneHour(b *testing.B) {
	path := hotRowRecording(b, time.Hour, 50*time.Millisecond, 20)
	b.ReportAllocs()
	for b.Loop() {
		r, err := Replay(path)
		if err != nil || r.Steps[0].OK != 360_000 {
			b.Fatalf("error %v, result %+v", err, r)
		}
	}
}

// FuzzReplay wants a result that can be printed from every recording that can
// be read. Changed bytes seldom leave JSON whole, so it also swaps numbers:
// each three bytes of swaps pick one, and an awkward value for it.
func FuzzReplay(f *testing.F) {
	file, err := os.Open(hotRowRecording(f, time.Second, 100*time.Millisecond, 1, 4))
	if err != nil {
		f.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		f.Fatal(err)
	}
	seed, err := io.ReadAll(unpacked)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed, []byte{})
	f.Add(seed, []byte("every three bytes swap a number"))

	number := regexp.MustCompile(`\d+`)
	awkward := []string{"0", "1", "-1", "1000000", "9223372036854775807", "-9223372036854775808", "1e308", "1e-308"}
	f.Fuzz(func(t *testing.T, text, swaps []byte) {
		numbers := max(len(number.FindAllIndex(text, -1)), 1)
		swapped := map[int]string{}
		for ; len(swaps) >= 3; swaps = swaps[3:] {
			swapped[(int(swaps[0])<<8|int(swaps[1]))%numbers] = awkward[int(swaps[2])%len(awkward)]
		}
		n := -1
		text = number.ReplaceAllFunc(text, func(old []byte) []byte {
			if n++; swapped[n] != "" {
				return []byte(swapped[n])
			}
			return old
		})
		var packed bytes.Buffer
		zip, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
		_, _ = zip.Write(text)
		_ = zip.Close()
		r, err := ReplayWith(&packed, "-")
		if err != nil {
			return
		}
		if _, err := json.Marshal(r); err != nil {
			t.Fatalf("%v, from:\n%s", err, text)
		}
	})
}
