package secret

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNames(t *testing.T) {
	for names, want := range map[string][2]bool{
		"password PGPASSWORD X-Api-Key apiKey accessToken X-CSRF-Token client_secret Cookie JSESSIONID2_SECRET":  {true, true},
		"page_token SECRET_KEY_BASE DB_PASS pw key JSESSIONID RAILS_MASTER_KEY user[pin]":                        {true, false},
		"token_url tokenType passenger author max_tokens tenantKey SESSION_TTL Access-Control-Allow-Credentials": {false, false},
	} {
		for name := range strings.FieldsSeq(names) {
			if got := [2]bool{IsName(name), IsSureName(name)}; got != want {
				t.Errorf("%s: likely and sure are %v, want %v", name, got, want)
			}
		}
	}
}

func TestPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u:p@ss@host/db":               "p@ss",
		"postgres://host/db?password=one&user=u":  "one",
		"host=h password='two words' user=u":      "two words",
		`PGPASSWORD="three" psql`:                 "three",
		"Host=h;Password=four;Port=1":             "four;Port=1,four",
		"psql postgres://u@host:5432/db -c 'a@b'": "",
	} {
		if got := strings.Join(Passwords(text), ","); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestASecretIsMaskedInEachSpelling(t *testing.T) {
	for _, spelling := range []string{
		`ü/"a b'&!`, `%C3%BC%2F%22a+b%27%26%21`, `%c3%bc%2f%22a+b%27%26%21`, `%C3%BC%2F%22a%20b'%26!`, `%C3%BC/%22a%20b%27%26%21`,
		`ü/\"a b'&!`, `ü/\"a b'\u0026!`, `\u00fc/\"a b'&!`, `\u00fc\/\"a b'&!`, `ü/\\\"a b'&!`, `ü/"a b\'&!`,
		`ü/&#34;a b&#39;&amp;!`, `\xC3\xBC/\x22a b'&!`, `w7wvImEgYicmIQ`, `Ã¼/"a b'&!`, `\u00c3\u00bc/\"a b'&!`, `\xc3\xbc/"a b\'&!`,
	} {
		if got := Masked("<"+spelling+">", []string{`ü/"a b'&!`}); got != "<***>" {
			t.Errorf("it is logged as %s", got)
		}
	}
	if got := Masked(`ü/"a b'&!`, []string{`%C3%BC%2F%22a+b%27%26%21`}); got != Mask {
		t.Errorf("one that was written encoded is logged as %s", got)
	}
}

// logLines hold tokens that are in no list, and text that only looks like one.
var logLines = map[string]string{
	"got eyJhbGciOi.eyJzdWIi.c2ln, ok":            "got ***, ok",
	"map[Authorization:[Bearer 9f8e7d6c5b] A:[1]": "map[Authorization:[Bearer ***] A:[1]",
	"refused Bearer 9f8e7d6c5b":                   "refused Bearer ***",
	`{"x-session":"9f8e7d6c5b","id":"12345678"}`:  `{"x-session":"***","id":"12345678"}`,
	"GET /a?csrf=9f8e7d6c5b&page=12345678":        "GET /a?csrf=***&page=12345678",
	"Cookie: a=9f8e7d6c5b; b=7d6c 200":            "Cookie: *** 200",
	"password=listed1234 and more!":               "password=***!",
	"12:00:01 invalid token: malformed":           "12:00:01 invalid token: malformed",
	"cache key=order:12345678 eye":                "cache key=order:12345678 eye",
}

func TestATokenOfTheRunIsMaskedByWhereItStands(t *testing.T) {
	for line, want := range logLines {
		for cut := range len(line) {
			var out strings.Builder
			masker := NewMasker(&out, []string{"listed1234 and more"})
			fmt.Fprint(masker, line[:cut])
			fmt.Fprintln(masker, line[cut:])
			if out.String() != want+"\n" {
				t.Fatalf("cut at %d: got %q, want %q", cut, &out, want)
			}
		}
	}
}

func TestMaskingDoesNotDependOnHowTheTextIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[ab]{1,4}`).Draw(t, "secret")
		pieces := rapid.SliceOf(rapid.StringMatching(`[abc]{0,5}`)).Draw(t, "pieces")
		var out strings.Builder
		masker := NewMasker(&out, []string{secret, "", secret + "c"})
		for _, piece := range pieces {
			fmt.Fprint(masker, piece)
		}
		want := strings.NewReplacer(secret+"c", Mask, secret, Mask).Replace(strings.Join(pieces, ""))
		if masker.Flush() != nil || out.String() != want {
			t.Fatalf("got %q, want %q", &out, want)
		}
	})
}

func BenchmarkMaskingALog(b *testing.B) {
	lines := []byte(strings.Repeat(`{"time":"2024-05-01T12:00:01Z","level":"info","path":"/orders?page=2","status":200}`+"\n", 100))
	masker := NewMasker(io.Discard, []string{"s3cr/t", "hunter2"})
	b.SetBytes(int64(len(lines)))
	for b.Loop() {
		_, _ = masker.Write(lines)
	}
}
