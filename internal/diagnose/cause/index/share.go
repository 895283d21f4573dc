package index

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/access"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Share is the part of a table's rows that tests keep.
type Share struct {
	Value float64
	// Unsure is set when that depends much on values that were not seen.
	Unsure bool
}

func (s Share) and(t Share) Share {
	// One test that surely keeps few rows settles it.
	settled := !s.Unsure && s.Value < marks.Negligible || !t.Unsure && t.Value < marks.Negligible
	return Share{s.Value * t.Value, (s.Unsure || t.Unsure) && !settled}
}

// ShareOf estimates what ANDed tests keep, from the catalogue alone.
func ShareOf(tests []access.Test, table record.Table) Share {
	share := Share{Value: 1}
	for _, t := range tests {
		share = share.and(shareOf(t, table))
	}
	return share
}

func shareOf(t access.Test, table record.Table) Share {
	switch t.Kind {
	case access.Equal, access.In:
		share := Share{Value: marks.EqualShare}
		if key, ok := KeyOf(t.Key, table); ok && len(key.Columns) == 1 && !key.Hidden {
			share = equalShare(key.Columns[0], table)
		}
		if t.Kind == access.In {
			share.Value = min(2*share.Value, 1)
		}
		return share
	case access.Range:
		return Share{marks.RangeShare, true}
	case access.Between, access.Prefix, access.Pattern, access.Contains:
		return Share{Value: marks.EqualShare}
	case access.Either:
		var sum Share
		for _, arm := range t.Arms {
			share := ShareOf(arm, table)
			sum = Share{min(sum.Value+share.Value, 1), sum.Unsure || share.Unsure}
		}
		return sum
	case access.Flag:
		return Share{marks.Half, true}
	}
	return Share{1, true}
}

func equalShare(name string, table record.Table) Share {
	column, _ := access.ColumnOf(table, name)
	unique := slices.ContainsFunc(table.Indexes, func(i record.Index) bool {
		return i.Unique && i.Predicate == "" && len(i.Keys) == 1 && i.Keys[0] == column.SQL
	})
	switch {
	case unique:
		return Share{Value: 1 / max(access.Rows(table), 1)}
	case column.Distinct > 0:
		// Where one value has far more than its share, the others are rare.
		return Share{1 / column.Distinct, column.TopShare > marks.Skewed/column.Distinct && column.TopShare >= marks.Half}
	case column.Type == "boolean" || namesCategory(name):
		return Share{marks.CategoryShare, true}
	}
	return Share{Value: marks.EqualShare}
}

// namesCategory goes by the words that schemas of any kind use for a column of
// few values. It is the last resort of a role that may not read pg_stats.
func namesCategory(column string) bool {
	last := column[strings.LastIndexFunc(column, func(r rune) bool { return r == '_' || unicode.IsUpper(r) && r < unicode.MaxASCII })+1:]
	if i := len(column) - len(last) - 1; i >= 0 && column[i] != '_' {
		last = column[i:]
	}
	return slices.Contains([]string{"status", "state", "type", "kind", "role", "level", "visibility"}, strings.ToLower(last))
}
