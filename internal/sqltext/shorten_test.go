package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestColumnsGiveWayBeforeTheWhere(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  string
	}{
		{"SELECT a, b FROM t", 18, "SELECT a, b FROM t"},
		{`SELECT "t"."id", "t"."from", coalesce(t.a, t.b) FROM t WHERE name = $1`, 45, `SELECT "t"."id", … FROM t WHERE name = $1`},
		{"SELECT größe, höhe, länge FROM t WHERE a = ?", 27, "SELECT … FROM t WHERE a = ?"},
		{"SELECT count(*) FROM (SELECT id, name, price FROM t WHERE a = ?) s", 56, "SELECT count(*) FROM (SELECT id, … FROM t WHERE a = ?) s"},
		{"UPDATE t SET a = $1, b = $2, c = $3 WHERE id = $4", 40, "UPDATE t SET a = $1, … WHERE id = $4"},
		{"INSERT INTO s.t (first, second, third) VALUES (...)", 40, "INSERT INTO s.t (first, …) VALUES (...)"},
		{"SELECT a, b FROM orders JOIN lines ON lines.order_id = orders.id WHERE lines.sku = $1", 52, "SELECT … FROM orders JOIN line… WHERE lines.sku = $1"},
		{"SELECT 1 FROM t WHERE a = ? AND b = ?", 30, "SELECT 1 FROM t WHERE a = ? A…"},
	} {
		if got := Shorten(c.text, c.width); got != c.want {
			t.Errorf("%s\n became %s\n   want %s", c.text, got, c.want)
		}
	}
}

func TestAnyTextIsShortenedToItsWidth(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(`SELECT FROM WHERE SET INTO GROUP BY DISTINCT ( ) , , , ; ' " … é name /*`))
	rapid.Check(t, func(t *rapid.T) {
		text, width := strings.Join(rapid.SliceOf(word).Draw(t, "words"), " "), rapid.IntRange(0, 80).Draw(t, "width")
		if got := Shorten(text, width); utf8.RuneCountInString(got) > width || !utf8.ValidString(got) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}
