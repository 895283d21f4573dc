package template

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// source says where a variable's value comes from.
type source int

const (
	fromColumn source = iota
	fromCapture
	fromUUID
	fromSeq
	fromUser
	fromNow
	fromInt
	fromZipf
)

var builtins = map[string]source{"uuid": fromUUID, "seq": fromSeq, "user": fromUser, "now": fromNow}

// variable is one name, shared by every template of a scope that uses it.
type variable struct {
	name      string
	source    source
	index     int   // of the column or the capture
	low, high int64 // of an int or a zipf, inclusive
	zipf      zipf
	counter   counter
}

// Scope holds the names that a scenario's templates may use, and counts the
// values that they render. Compile everything first; after that it is safe for
// concurrent use.
type Scope struct {
	columns, captures []string
	variables         []*variable
}

// NewScope returns a scope whose names index Values.Row and Values.Captured.
// A capture hides a column of the same name, and either hides a built-in.
func NewScope(columns, captures []string) *Scope {
	s := &Scope{}
	for _, name := range columns {
		s.columns = append(s.columns, Normalize(name))
	}
	for _, name := range captures {
		s.captures = append(s.captures, Normalize(name))
	}
	return s
}

// Normalize returns the form in which names are compared.
func Normalize(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(name), " "))
}

// Count says how many values a variable has rendered.
type Count struct {
	Name           string
	Sent, Distinct int64
	// Estimated is set once Distinct is too large to count exactly.
	Estimated bool
}

// Counts returns a Count for each variable in use, in the order of first use.
func (s *Scope) Counts() []Count {
	var counts []Count
	for _, v := range s.variables {
		count := v.counter.read()
		count.Name = v.name
		counts = append(counts, count)
	}
	return counts
}

func (s *Scope) lookup(placeholder string) (*variable, error) {
	name := Normalize(placeholder)
	if i := slices.IndexFunc(s.variables, func(v *variable) bool { return v.name == name }); i >= 0 {
		return s.variables[i], nil
	}
	v := &variable{name: name}
	if v.index = slices.Index(s.captures, name); v.index >= 0 {
		v.source = fromCapture
	} else if v.index = slices.Index(s.columns, name); v.index >= 0 {
		v.source = fromColumn
	} else if builtin, ok := builtins[name]; ok {
		v.source = builtin
	} else if kind, numbers, _ := strings.Cut(name, " "); kind != "int" && kind != "zipf" {
		return nil, s.unknown(name)
	} else if kind == "int" && !v.setRange(strings.Fields(numbers)) {
		return nil, fmt.Errorf("{{%s}} needs two whole numbers, the lower first, as in {{int 1 1000}}", name)
	} else if kind == "zipf" && !v.setZipf(strings.Fields(numbers)) {
		return nil, fmt.Errorf("{{%s}} needs two whole numbers, the lower first and under 2^53 apart, "+
			"and perhaps an exponent from 0, as in {{zipf 1 1000}} or {{zipf 1 1000 0.8}}", name)
	}
	s.variables = append(s.variables, v)
	return v, nil
}

func (v *variable) setRange(bounds []string) bool {
	if len(bounds) != 2 {
		return false
	}
	low, lowErr := strconv.ParseInt(bounds[0], 10, 64)
	high, highErr := strconv.ParseInt(bounds[1], 10, 64)
	v.source, v.low, v.high = fromInt, low, high
	return lowErr == nil && highErr == nil && low <= high
}

func (v *variable) setZipf(numbers []string) bool {
	exponent := 1.0
	if len(numbers) == 3 {
		var err error
		if exponent, err = strconv.ParseFloat(numbers[2], 64); err != nil || !(exponent >= 0) || math.IsInf(exponent, 0) {
			return false
		}
		numbers = numbers[:2]
	}
	// Past 2⁵³ a float64 could not name every key.
	if !v.setRange(numbers) || uint64(v.high-v.low) >= 1<<53 {
		return false
	}
	v.source, v.zipf = fromZipf, newZipf(float64(v.high-v.low+1), exponent)
	return true
}

func (s *Scope) unknown(name string) error {
	valid := slices.Concat(s.captures, s.columns, slices.Sorted(maps.Keys(builtins)), []string{"int 1 1000", "zipf 1 1000"})
	nearest := slices.MinFunc(valid, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
	return fmt.Errorf("unknown variable {{%s}}; the nearest is {{%s}} (write %s for literal braces)", name, nearest, literalOpening)
}
