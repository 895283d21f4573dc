package accesslog

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
)

// columns are the keys that come from a data file.
type columns []columnGroup

// columnGroup is the keys of one path, whose values are joined by slashes, or one parameter.
type columnGroup struct {
	keys    []*Key
	values  values
	inQuery bool
}

// add numbers the name of a key if it is taken.
func (c *columns) add(group columnGroup) {
	taken := c.names()
	for _, key := range group.keys {
		name := key.Name
		for number := 2; slices.Contains(taken, key.Name); number++ {
			key.Name = fmt.Sprintf("%s_%d", name, number)
		}
		taken = append(taken, key.Name)
	}
	*c = append(*c, group)
}

func (c columns) names() (names []string) {
	for _, group := range c {
		for _, key := range group.keys {
			names = append(names, key.Name)
		}
	}
	return names
}

// The most that a file of keys holds.
const (
	maxKeyRows  = 100_000
	maxKeyCells = 1_000_000
)

// write gives each value its share of the rows, so that rows taken at random have the log's skew.
func (c columns) write(w io.Writer, requests int64) error {
	names := c.names()
	rows := min(int(min(requests*10, maxKeyRows)), maxKeyCells/len(names))
	random := rand.New(rand.NewPCG(1, 1))
	drawn := make([][]string, len(c))
	for i, group := range c {
		drawn[i] = group.values.spread(rows)
		random.Shuffle(rows, func(a, b int) { drawn[i][a], drawn[i][b] = drawn[i][b], drawn[i][a] })
	}
	out := csv.NewWriter(w)
	_ = out.Write(names) // Error reports it
	for row := range rows {
		var cells []string
		for i, group := range c {
			unescape := url.PathUnescape
			if group.inQuery {
				unescape = url.QueryUnescape
			}
			for _, cell := range strings.SplitN(drawn[i][row], "/", len(group.keys)) {
				// A template escapes its value again.
				if plain, err := unescape(cell); err == nil {
					cell = plain
				}
				cells = append(cells, strings.ToValidUTF8(cell, "\uFFFD"))
			}
		}
		_ = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// spread lists n values, each as often as is its due.
func (v values) spread(n int) []string {
	sorted := slices.Sorted(maps.Keys(v))
	var sum, passed float64
	for _, value := range sorted {
		sum += v[value]
	}
	list := make([]string, 0, n)
	for _, value := range sorted {
		for passed += v[value]; len(list) < n && float64(len(list))+0.5 < passed/sum*float64(n); {
			list = append(list, value)
		}
	}
	return list
}
