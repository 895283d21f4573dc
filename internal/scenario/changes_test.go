package scenario

import (
	"reflect"
	"strings"
	"testing"
)

func TestAPrintedVariantReadsBackAsItWas(t *testing.T) {
	for _, odd := range []string{
		"plain", `a "b" 'c' \d`, "${HOME} $${x} ${ $$", "{{uuid}}: [a, b] # c", "é 表 \U0001F600 \u202e x", "a\n\tb\x1b\x7f\u0085c", "null", "*a &b !c %d @e `f`", "- ? |",
	} {
		index := Variant{Name: odd, OtherDatabase: 2, Indexes: []string{"CREATE INDEX ON " + odd, odd}, Storage: map[string]map[string]string{odd: {"fillfactor": odd}}}
		rest := Variant{
			Name: "rest", Replicas: 3, PgBouncer: &PgBouncer{Mode: "session", PoolSize: 4}, OtherDatabase: 2, Postgres: map[string]string{"jit": "off", "a.b": ""},
			RoleSettings: map[string]map[string]string{odd: {"work_mem": odd}}, DatabaseSettings: map[string]map[string]string{odd: {"jit": "on"}},
			Rehearsals: []Rehearsal{{Kind: "drop", Statement: odd, Role: odd, Database: odd, OtherDatabase: 1}, {Kind: "lock-last", Statement: "UPDATE t SET a = ?"}},
		}
		want, whole := index.Then(rest)
		text := "target: http://localhost\nrequests: [{path: /}]\nvariants:\n      " + strings.ReplaceAll(want.YAML(), "\n", "\n      ")
		s, err := Parse("scenario.yaml", []byte(text), "", func(string) (string, bool) { return "", false })
		if err != nil || !whole {
			t.Fatalf("%v (whole: %t) in\n%s", err, whole, text)
		}
		if got := s.Variants[0]; len(s.Variants) != 1 || !reflect.DeepEqual(got, want) || len(got.Indexes) != 2 || got.Replicas != 3 {
			t.Errorf("got %+v\nwant %+v\nfrom\n%s", got, want, text)
		}
	}
}

func TestChangesToTwoServersAreNoOneVariant(t *testing.T) {
	here, there := Variant{Indexes: []string{"a"}}, Variant{Indexes: []string{"b"}, OtherDatabase: 1}
	if _, whole := here.Then(there); whole {
		t.Error("they were joined")
	}
	if both, whole := there.Then(Variant{Replicas: 2}); !whole || both.OtherDatabase != 1 {
		t.Errorf("replicas moved the index: %+v", both)
	}
}
