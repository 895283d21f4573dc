package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWhatTheServerCut(t *testing.T) {
	for _, c := range []struct {
		shown string
		room  int // bytes that were left
		want  string
	}{
		{"SELECT a FROM orders", 4, "SELECT a FROM orders"},
		{"SELECT a FROM orders", 1, "SELECT a FROM orders"},
		{"SELECT a FROM ord", 0, "SELECT a FROM …"},
		{`SELECT a FROM "public"."ord`, 0, `SELECT a FROM "public". …`},
		{"SELECT a FROM t WHERE b = 'secret", 2, "SELECT a FROM t WHERE b = ? …"},
		{"SELECT größe, h", 1, "SELECT größe, …"},
		{"INSERT INTO t VALUES (1), (2", 0, "INSERT INTO t VALUES (?) …"},
		{"SELECT a FROM t /* my secret", 0, "SELECT a FROM t …"},
		{"SELECT a, /*why:secret", 0, "SELECT a, …"},
		{"SELECT a FROM t /*action='show',tracepar", 0, "SELECT a FROM t"},
		{"SELECT a FROM t WHERE id IN (1); /*application:Sh", 0, "SELECT a FROM t WHERE id IN (?)"},
		{"SELECT a FROM t /*contr", 0, "SELECT a FROM t"},
	} {
		var p Parser
		text, cut := p.Kept(c.shown, len(c.shown)+1+c.room)
		if text != c.want || cut != strings.HasSuffix(c.want, "…") || Describe(text).Cut != cut {
			t.Errorf("%s: got %q, %v; want %q", c.shown, text, cut, c.want)
		}
	}
	if shape := Describe("SELECT a FROM …"); shape.Table != "" || shape.Label != "SELECT …" {
		t.Errorf("got %+v", shape)
	}
}

func TestACutAnywhereLeaksNothingAndIsCompletedOnlyWhenSure(t *testing.T) {
	const start = `SELECT "größe", E'secret\'é', $tag$secret$tag$ /* é secret */ FROM t WHERE a IN (1, 'secret') AND b = -77 AND c = TRUE ORDER BY `
	const sql = start + "total DESC LIMIT 5"
	whole, rival, other := Normalize(sql), Normalize(start+"id"), Normalize("UPDATE t SET a = 1")
	for size := len("SELECT ") + 4; size <= len(sql); size++ {
		shown := sql[:size-1]
		for !utf8.ValidString(shown) {
			shown = shown[:len(shown)-1]
		}
		var p Parser
		text, cut := p.Kept(shown, size)
		if strings.HasSuffix(shown, "/*") {
			continue // tags may follow
		}
		if !cut || strings.Contains(text, "sec") || strings.Contains(text, "7") {
			t.Errorf("%s: got %q, %v", shown, text, cut)
		}
		if got := Completes(text, []string{other, whole}); got != 1 {
			t.Errorf("%s: completed by %d", text, got)
		}
		if got := Completes(text, []string{rival, whole}); got == 0 || (got == 1) != strings.Contains(text, "total") {
			t.Errorf("%s: of two, completed by %d", text, got)
		}
	}
}
