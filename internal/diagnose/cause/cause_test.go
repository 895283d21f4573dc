package cause_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause"
	"github.com/chokepoint/chokepoint/internal/diagnose/explain/why"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// scene is constructed evidence: one table, t, of 200,000 rows, which is scanned
// as often as each statement runs.
type scene struct {
	cause.Evidence
	t record.Table
}

func newScene(texts ...string) *scene {
	s := &scene{t: record.Table{
		Name: "public.t", SQL: "public.t", LiveRows: 200_000, PlannedRows: 200_000, Analyzed: true,
		Indexes: []record.Index{btree("t_pkey", "id")},
	}}
	s.t.Indexes[0].Unique = true
	for _, name := range []string{"id", "a", "b", "c"} {
		s.t.Columns = append(s.t.Columns, record.Column{Name: name, SQL: name, Type: "integer"})
	}
	s.Seconds, s.Usage = 10, map[string]record.TableUsage{"public.t": {SeqScans: 500, SeqRows: 100_000_000}}
	for i, text := range texts {
		s.Statements = append(s.Statements, cause.Statement{
			ID: record.StatementID(i + 1), Text: text, Shape: sqltext.Describe(text), CallMS: 20, CallsPerSecond: 50, Share: 1 / float64(len(texts)), Role: "app",
		})
	}
	return s
}

func btree(name string, keys ...string) record.Index {
	return record.Index{Name: name, SQL: "public." + name, Method: "btree", Keys: keys}
}

// planned gives the first statement a plan that scans t.
func (s *scene) planned(filter string, rows float64) *record.Plan {
	s.Statements[0].Plan = &record.Plan{Root: &record.PlanNode{Type: "Seq Scan", Table: "public.t", Alias: "t", Filter: filter, Rows: rows, Cost: 4000}}
	return s.Statements[0].Plan
}

func (s *scene) find() []cause.Cause {
	s.Tables = map[string]record.Table{s.t.Name: s.t}
	return cause.Find(s.Evidence)
}

func TestConstructedEvidence(t *testing.T) {
	const lookup = "SELECT * FROM t WHERE a = ?"
	old := []record.SnapshotHolder{{Kind: "slot", Name: "cdc", Transactions: 90_000}}
	for _, c := range []struct {
		name, text, want string
		set              func(*scene)
	}{
		{"a small table", lookup, "", func(s *scene) { s.t.LiveRows, s.t.PlannedRows = 900, 900 }},
		{"a quick call", lookup, "", func(s *scene) { s.Statements[0].CallMS = 0.1 }},
		{"a scan that the counters deny", lookup, "", func(s *scene) {
			s.planned("(t.a = ?)", 5)
			s.Usage = map[string]record.TableUsage{"public.t": {IndexScans: 500}}
		}},
		{"a scan too short for the call", lookup, "", func(s *scene) { s.planned("(t.a = ?)", 5); s.Statements[0].CallMS = 9000 }},
		{"a cut text", lookup, "scanned", func(s *scene) { s.Statements[0].Cut = true }},
		{"a shortened select list", "SELECT t.a, t.b … t.c FROM t WHERE a = ?", "missing-index (a)", func(*scene) {}},
		{"a shortened WHERE", "SELECT * FROM t WHERE a = ? … AND b = ?", "scanned", func(*scene) {}},
		{"an index that starts alike", lookup, "unused-index", func(s *scene) {
			s.planned("(t.a = ?)", 5)
			s.t.Indexes = append(s.t.Indexes, btree("t_ab", "a", "b DESC"))
		}},
		{"an index that starts otherwise", lookup, "missing-index (a)", func(s *scene) { s.t.Indexes = append(s.t.Indexes, btree("t_ba", "b", "a")) }},
		{"another's partial index", lookup, "missing-index (a)", func(s *scene) {
			s.t.Indexes = append(s.t.Indexes, record.Index{Name: "p", Method: "btree", Keys: []string{"a"}, Predicate: "(b IS NULL)"})
		}},
		{"an optional filter", "SELECT * FROM t WHERE (? IS NULL OR a = ?)", "missing-index (a)", func(*scene) {}},
		{"an OR with an arm that no index serves", "SELECT * FROM t WHERE a = ? OR f(b)", "scanned", func(*scene) {}},
		{"a function that may be volatile", "SELECT * FROM t WHERE f(a) = ?", "scanned", func(*scene) {}},
		{"a page by key", "SELECT * FROM t WHERE a = ? AND (b, id) < (?, ?) ORDER BY b DESC, id DESC LIMIT ?", "missing-index (a, b, id)", func(*scene) {}},
		{"most rows are returned", lookup, "most-of-table", func(s *scene) { s.Statements[0].RowsPerCall = 150_000 }},
		{"a rare value of a column with two", lookup, "missing-index (a)", func(s *scene) {
			s.planned("(t.a = ?)", 100_000).Generic = true
			s.t.Columns[1].Distinct, s.Statements[0].RowsPerCall = 2, 3
		}},
		{"dead rows behind a slot", lookup, "held-back", func(s *scene) { s.t.DeadRows, s.Catalogue.Holders = 2_000_000, old }},
		{"dead rows without autovacuum", lookup, "vacuum-off", func(s *scene) { s.t.DeadRows, s.t.AutovacuumIsOff = 2_000_000, true }},
		{"some dead rows", lookup, "missing-index (a)", func(s *scene) { s.t.DeadRows, s.Catalogue.Holders = 50_000, old }},
		{"rows that were counted twice", lookup, "missing-index (a)", func(s *scene) {
			s.t.LiveRows, s.t.ChangedRows, s.t.Bytes, s.t.PlannedBytes = 400_000, 200_000, 8<<20, 8<<20
		}},
		{"compiling takes the time", lookup, "jit", func(s *scene) { s.planned("(t.a = ?)", 5).JITFunctions = 40 }},
		{"compiling takes a little", lookup, "missing-index (a)", func(s *scene) { s.planned("(t.a = ?)", 5).JITFunctions = 2 }},
		{"a call too quick to compile", lookup, "missing-index (a)", func(s *scene) { s.planned("(t.a = ?)", 5).JITFunctions = 400 }},
		{"planning takes the time", "SELECT f(?)", "long-planning", func(s *scene) {
			s.Statements[0].Plan = &record.Plan{Root: &record.PlanNode{Type: "Result"}, Planning: 15 * time.Millisecond}
		}},
		{"a plan that is kept", "SELECT f(?)", "", func(s *scene) {
			s.Statements[0].Plan = &record.Plan{Root: &record.PlanNode{Type: "Result"}, Planning: 150 * time.Millisecond}
		}},
		{"a cheap trigger beside a scan", "UPDATE t SET b = ? WHERE a = ?", "missing-index (a)", func(s *scene) {
			s.t.Triggers = []record.Trigger{{Name: "touch", Function: "touch", Events: []string{"UPDATE"}}}
		}},
		{"a trigger of another verb", "UPDATE t SET b = ? WHERE id = ?", "", func(s *scene) {
			s.t.Triggers = []record.Trigger{{Name: "audit", Function: "audit", Events: []string{"DELETE"}}}
		}},
		{"a foreign key whose key is not set", "UPDATE t SET b = ? WHERE id = ?", "", func(s *scene) {
			s.t.ReferencedBy = []record.ForeignKey{{Name: "fk", Table: "public.t", Columns: []string{"a"}, Referenced: []string{"id"}}}
		}},
		{"a foreign key whose key is set", "UPDATE t SET id = ? WHERE id = ?", "unindexed-foreign-key (a)", func(s *scene) {
			s.t.ReferencedBy = []record.ForeignKey{{Name: "fk", Table: "public.t", Columns: []string{"a"}, Referenced: []string{"id"}}}
		}},
		{"a policy that spares the owner", "SELECT * FROM t WHERE id > ?", "scanned", func(s *scene) {
			s.t.RowSecurity, s.t.Owner = true, "app"
			s.t.Policies = []record.Policy{{Name: "p", Command: "ALL", Using: "f(a)", Functions: []string{"f"}}}
		}},
	} {
		s := newScene(c.text)
		c.set(s)
		if got := summary(s.find()); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOneIndexIsCreditedWithEveryStatement(t *testing.T) {
	s := newScene("SELECT * FROM t WHERE b = ?", "SELECT * FROM t WHERE a = ? AND b = ?", "UPDATE t SET a = a + ? WHERE b IN (?)", "SELECT * FROM t WHERE c = ?")
	s.Usage["public.t"] = record.TableUsage{SeqScans: 2000, Inserts: 100, Updates: 500, HOTUpdates: 400}
	causes := s.find()
	if got := summary(causes); got != "missing-index (b, a); missing-index (c)" {
		t.Fatalf("got %q", got)
	}
	first := causes[0]
	if len(first.Slows) != 3 || first.Gain() < 0.6 || first.Gain() > 0.75 {
		t.Errorf("it slows %+v", first.Slows)
	}
	if i := first.Index; i.WritesPerSecond != 60 || i.HOTPerSecond != 40 || !i.LosesHOT || causes[1].Index.LosesHOT {
		t.Errorf("the costs to writes are %+v and %+v", i, causes[1].Index)
	}
	if want := "CREATE INDEX CONCURRENTLY t_b_a_idx ON public.t (b, a)"; !slices.Equal(first.Trial.Indexes, []string{want}) || first.SQL[0] != want+";" {
		t.Errorf("the fix is %v, and its trial %+v", first.SQL, first.Trial)
	}
}

func TestACutTextGetsNoSQL(t *testing.T) {
	s := newScene("SELECT * FROM t WHERE a = ?")
	s.Statements[0].Cut = true
	c := s.find()[0]
	words := strings.Join(why.Finding(c, func(record.StatementID) string { return "it" }).Evidence, " ")
	if c.SQL != nil || !c.Suspected || !strings.Contains(words, "track_activity_query_size") {
		t.Errorf("got %v, with %s", c.SQL, words)
	}
}

func TestLargeResults(t *testing.T) {
	for _, c := range []struct {
		rows, bytes, cpuMS float64
		want               string
	}{
		{5000, 0, 40, "many-rows"},
		{3, 4 << 20, 40, "wide-rows"},
		{20, 4000, 40, ""},
		{400, 0, 300, ""}, // the CPU goes elsewhere
	} {
		s := newScene("SELECT * FROM t")
		s.Statements[0].RowsPerCall, s.Statements[0].BytesPerCall = c.rows, c.bytes
		if got := summary(cause.LargeResults(s.Evidence, cause.Service{CPUMS: c.cpuMS, RequestsPerSecond: 50})); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// FuzzFind starts from every example, cut at every few bytes.
func FuzzFind(f *testing.F) {
	f.Add(strings.Repeat("(", 5000))
	f.Add("SELECT * FROM " + strings.Repeat("(t JOIN ", 1000))
	for _, x := range slices.Concat(indexExamples, otherExamples) {
		text := strings.NewReplacer("users", "t", "orders", "t", "user_id", "a", "email", "b", "created_at", "c").Replace(sqltext.Normalize(x.sql))
		for end := len(text); end > 0; end -= 7 {
			f.Add(text[:end])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, asFilter := range []bool{false, true} {
			s := newScene(text)
			if _, filter, _ := strings.Cut(text, "WHERE"); asFilter {
				s.planned(filter, 5)
				s.t.Indexes = append(s.t.Indexes, record.Index{Method: "btree", Keys: []string{filter}, Predicate: filter})
			}
			for _, c := range s.find() {
				part := c.Slows[0].Part
				if sql := strings.Join(c.SQL, ""); strings.Contains(sql, "?") || !(0 <= part.Low && part.Low <= part.Value && part.Value <= part.High && part.High <= 1) {
					t.Errorf("got %s, for %+v of the time", sql, part)
				}
				why.Advice(c)
			}
		}
	})
}
