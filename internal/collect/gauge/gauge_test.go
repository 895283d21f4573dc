package gauge

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var pages = map[string]string{
	"/jolokia/read":   `{"request":{"type":"read"},"value":{"MessageCount":7},"status":200}`,
	"/jolokia/absent": `{"error_type":"javax.management.InstanceNotFoundException","status":404,"value":1}`,
	"/api/queues/%2F": `[{"name":"a","messages":3},{"name":"b.c","messages":4}]`,
	"/jsz":            `{"messages":"12","streams":[{"state":{"a.b":5}}]}`,
	"/plain":          "42\n",
	"/login":          "<html>",
	"/metrics": `# TYPE depth gauge
depth{queue="a",note="x,\"}"} 1 1700000000.5
depth{queue="ab"} 2e1 # {trace="t"} 9
depth 300
depth_max 4000
broken NaN
`,
}

// serve returns the URL, with credentials, of a server of the pages.
func serve(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.EscapedPath()]
		_, password, _ := r.BasicAuth()
		switch {
		case password != "s3cret" || strings.Contains(r.URL.Path, "jolokia") && r.Header.Get("Origin") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://ann:s3cret@", 1)
}

func start(t *testing.T, source Source, database string) (*Poller, <-chan record.Record) {
	t.Helper()
	p, err := Open(t.Context(), []Source{source}, database)
	if err != nil {
		t.Fatal(err)
	}
	records := make(chan record.Record, 1000)
	p.Start(func(r record.Record) { records <- r })
	t.Cleanup(p.Stop)
	return p, records
}

func next(t *testing.T, records <-chan record.Record) record.Record {
	t.Helper()
	select {
	case r := <-records:
		return r
	case <-time.After(30 * time.Second):
		t.Fatal("no record came")
		return record.Record{}
	}
}

func TestNumbersAreFound(t *testing.T) {
	base := serve(t)
	for _, c := range []struct {
		page, path string
		want       float64
	}{
		{"/jolokia/read", "value.MessageCount", 7},
		{"/api/queues/%2F", "#.messages", 7},
		{"/api/queues/%2F", `#(name=="b.c").messages`, 4},
		{"/api/queues/%2F", "$[0].messages", 3},
		{"/jsz", "messages", 12},
		{"/jsz", "/streams/0/state/a.b", 5},
		{"/plain", "", 42},
		{"/metrics", "depth", 321},
		{"/metrics", `depth{queue="a"}`, 1},
		{"/metrics", `depth{queue=ab}`, 20},
		{"/metrics", `depth{queue=~"a.*", note!='x,"}'}`, 20},
		{"/metrics", `depth{queue!~"a.*"}`, 300},
	} {
		_, records := start(t, Source{Name: "q", URL: base + c.page, Path: c.path}, "")
		if got := next(t, records).Gauge; got == nil || *got != (record.Gauge{Name: "q", Value: c.want}) {
			t.Errorf("%s#%s = %+v, want %v", c.page, c.path, got, c.want)
		}
	}
}

func TestOpenSaysWhatIsWrongWithoutCredentials(t *testing.T) {
	base, database := serve(t), pgtest.Database(t)
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	for says, source := range map[string]Source{
		"404 Not Found":             {URL: base + "/absent?token=s3cret"},
		"user and password":         {URL: strings.Replace(base, "s3cret", "s3cret2", 1) + "/plain"},
		"refused":                   {URL: strings.Replace(closed.URL, "://", "://s3cret@", 1) + "?token=s3cret"},
		"must look like http":       {URL: "http://ann:s3cret@[/"},
		`include "messages"`:        {URL: base + "/jsz", Path: "mesages"},
		`"MessageCount"`:            {URL: base + "/jolokia/read", Path: "value"},
		"InstanceNotFoundException": {URL: base + "/jolokia/absent", Path: "value"},
		"neither valid JSON":        {URL: base + "/login", Path: "a"},
		"no metric dept":            {URL: base + "/metrics", Path: "dept"},
		"none of the 3 series":      {URL: base + "/metrics", Path: `depth{queue="z"}`},
		"must be a metric":          {URL: base + "/metrics", Path: "sum(depth)"},
		"pattern for queue":         {URL: base + "/metrics", Path: `depth{queue=~"("}`},
		"not a finite number":       {URL: base + "/metrics", Path: "broken"},
		"write it as postgres":      {URL: "postgres://ann:s3cret@127.0.0.1:x/db", SQL: "SELECT 1"},
		"read-only transaction":     {SQL: "CREATE TABLE t ()"},
		"multiple commands":         {SQL: "COMMIT; CREATE TABLE t ()"},
		"must be a query":           {SQL: "BEGIN"},
		"2 rows":                    {SQL: "VALUES (1), (2)"},
		"value is not a number":     {SQL: "SELECT 's3cret'"},
		"SQLSTATE 22P02":            {SQL: "SELECT 's3cret'::int"},
	} {
		source.Name = "q"
		_, err := Open(t.Context(), []Source{source}, database)
		if err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), `"q"`) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("err = %v; want it to say %q", err, says)
		}
	}
	if _, err := Open(t.Context(), []Source{{Name: "q", SQL: "SELECT 1"}}, ""); !errors.Is(err, ErrBadSource) {
		t.Errorf("SQL without a database: %v", err)
	}
}

func TestSQLRunsOnItsOwnMarkedConnection(t *testing.T) {
	database := pgtest.Database(t)
	for sql, want := range map[string]float64{
		"SELECT (current_setting('application_name') = 'chokepoint')::int + (current_setting('statement_timeout') = '2s')::int;": 2,
		"SELECT 1.5 -- a comment":      1.5,
		"SELECT max(1) WHERE false":    0,
		"SELECT 1 WHERE 'a' = 'other'": 0,
	} {
		p, records := start(t, Source{Name: "q", SQL: sql}, database+"&schema=public")
		if got := next(t, records).Gauge; got == nil || got.Value != want || p.Transactions() < 2 {
			t.Errorf("%s = %+v after %d transactions, want %v", sql, got, p.Transactions(), want)
		}
	}
}

func TestAnOutageIsOneGap(t *testing.T) {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := calls.Add(1)
		if n == 3 || n == 4 {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, n)
	}))
	defer server.Close()
	p, records := start(t, Source{Name: "q", URL: server.URL}, "")
	for range 4 {
		p.Read()
	}
	var got []string
	for range 4 {
		if r := next(t, records); r.Notice != nil {
			got = append(got, string(r.Notice.Kind))
		} else {
			got = append(got, fmt.Sprint(r.Gauge.Value))
		}
	}
	if fmt.Sprint(got) != "[2 lost back 5]" {
		t.Errorf("records = %v", got)
	}
	p.Stop()
	before := len(records)
	if p.Read(); len(records) != before {
		t.Error("a record came after Stop")
	}
}
