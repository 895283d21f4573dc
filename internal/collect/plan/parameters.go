package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// guesses are the types to try, in turn, for a parameter whose own is not known.
var guesses = []uint32{
	pgtype.TextOID, pgtype.Int4OID, pgtype.TimestamptzOID, pgtype.UUIDOID, pgtype.BoolOID, pgtype.IntervalOID, pgtype.JSONBOID, pgtype.TextArrayOID,
}

// parameters is what is known or guessed of a text's $n.
type parameters struct {
	oids    []uint32
	values  [][]byte // nil when they are not known
	formats []int16
	// guessed has the index in guesses of each parameter that needed one, by its
	// number, and latest is the last of them.
	guessed map[int]int
	latest  int
}

func newParameters(query sqltext.Query, s Statement) parameters {
	used := query.Parameters()
	p := parameters{oids: make([]uint32, len(used)), guessed: map[int]int{}}
	copy(p.oids, s.Types)
	if len(used) > 0 && len(s.Values) >= len(used) {
		p.values, p.formats = slices.Clone(s.Values[:len(used)]), s.Formats[:min(len(s.Formats), len(used))]
	}
	for i := range used {
		if !used[i] {
			if p.oids[i] = pgtype.TextOID; p.values != nil {
				p.values[i] = nil
			}
		}
	}
	return p
}

func (p *parameters) generic() bool { return len(p.oids) > 0 && p.values == nil }

// declaration lists the types for PREPARE. The server infers an unknown one.
func (p *parameters) declaration() string {
	if len(p.oids) == 0 {
		return ""
	}
	types, names := pgtype.NewMap(), make([]string, len(p.oids))
	for i, oid := range p.oids {
		names[i] = "unknown"
		if known, ok := types.TypeForOID(oid); ok {
			names[i] = `pg_catalog."` + known.Name + `"`
		}
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// parameterNumber reads a message in any language.
var parameterNumber = regexp.MustCompile(`\$(\d+)`)

// adapt gives up values that failed, or guesses a type. The text came after
// prefixLength bytes of ASCII.
func (p *parameters) adapt(query sqltext.Query, err *pgconn.PgError, prefixLength int) bool {
	if !p.generic() {
		hadValues := p.values != nil
		p.values = nil
		return hadValues
	}
	n := 0
	if match := parameterNumber.FindStringSubmatch(err.Message); match != nil && (err.Code == indeterminateType || err.Code == "42P08") {
		n, _ = strconv.Atoi(match[1]) // 0 is no parameter
	} else if letters, at := []rune(query.String()), int(err.Position)-1-prefixLength; at >= 0 && at < len(letters) {
		offset := len(string(letters[:at]))
		// A wrong guess shows where the parameter is used, which may be elsewhere.
		if n = query.ParameterNear(offset, func(n int) bool { _, guessed := p.guessed[n]; return !guessed }); n == 0 && err.Code == ambiguousFunction {
			n = query.ParameterNear(offset, func(n int) bool { return p.oids[n-1] != 0 })
		}
	}
	if n < 1 || n > len(p.oids) {
		if n = p.latest; n == 0 || !strings.HasPrefix(err.Code, "42") {
			return false
		}
	}
	next, guessed := p.guessed[n]
	if guessed {
		next++
	}
	if next == len(guesses) {
		return false
	}
	p.guessed[n], p.oids[n-1], p.latest = next, guesses[next], n
	return true
}
