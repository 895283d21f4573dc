package cause

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/diagnose/cause/index"
	"github.com/chokepoint/chokepoint/internal/diagnose/marks"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/result"
)

// pendingList finds a search whose GIN index has a long list of entries that are
// not yet in its tree. A long enough list makes the planner scan the table instead.
func (x *exam) pendingList(r *read) []Cause {
	gin, found := x.searchedGIN(r)
	if !found || x.CallMS < marks.ScanMS {
		return nil
	}
	c := x.of(r, result.GINPendingList, "", marks.Mended)
	bytes := float64(gin.PendingLimitBytes)
	switch {
	case gin.PendingBytes != nil:
		// Writes fill and empty the list, so a short one at the end proves nothing under them.
		if c.PendingBytes = float64(*gin.PendingBytes); c.PendingBytes >= marks.LongPendingBytes {
			bytes, c.Suspected = c.PendingBytes, false
			break
		}
		if c.PendingBytes, c.Suspected = 0, true; float64(writesOf(x.usageOf(r.Table))) < marks.TinyTableRows {
			return nil
		}
	case x.pricedPendingBytes(r, gin) > 0:
		bytes = x.pricedPendingBytes(r, gin)
		c.PendingBytes = bytes
	case writesOf(x.usageOf(r.Table)) == 0 && r.Table.ChangedRows == 0 && !r.Table.AutovacuumIsOff:
		return nil // vacuum has emptied it
	default:
		c.Suspected = true
	}
	if !r.whole {
		part := partOf(scaled(marks.PendingMegabyteMS, bytes/(1<<20)), x.CallMS)
		// Fetching many matches takes as long.
		if bytes < marks.LongPendingBytes || part.High < marks.Half || c.Suspected && !r.Limited && r.kept.Value*r.Size*marks.RowMS.High > x.CallMS && x.knowsMatches() {
			return nil
		}
		c.Slows = x.slowed(scaled(part, r.weight))
	}
	c.Existing, c.PendingLimitBytes = gin.Name, float64(gin.PendingLimitBytes)
	if r.Table.PartitionKey == "" { // each partition has an index of its own
		c.SQL = []string{
			"ALTER INDEX " + gin.SQL + " SET (fastupdate = off);",
			"SELECT gin_clean_pending_list('" + strings.ReplaceAll(gin.SQL, "'", "''") + "');",
		}
		c.Trial = &result.Trial{Storage: map[string]map[string]string{gin.SQL: {"fastupdate": "off"}}}
	}
	return []Cause{c}
}

// pricedPendingBytes reads the list's length off a plan: the planner knows it, and
// charges a random read for each of its pages. It is 0 when the matches could cost as much.
func (x *exam) pricedPendingBytes(r *read, gin record.Index) float64 {
	const pageBytes = 8192
	pageCost, _ := strconv.ParseFloat(x.Settings["random_page_cost"], 64) // absent reads as 0
	if r.Scan == nil || pageCost <= 0 || r.Scan.Rows >= marks.Negligible*r.Size {
		return 0
	}
	bytes := pageBytes * r.Scan.BitmapCost / pageCost
	// A search that has no key to go by is priced at the whole index.
	if bytes < marks.PricedPendingBytes || bytes > float64(gin.PendingLimitBytes)*marks.AsFast || bytes > marks.MostRequests*float64(gin.Bytes) {
		return 0
	}
	return bytes
}

// knowsMatches reports whether a read's rows are more than a guess.
func (x *exam) knowsMatches() bool { return x.RowsPerCall > 0 || x.root() != nil && !x.Plan.Generic }

// searchedGIN is the index with a pending list that a read uses, or that fits it.
func (x *exam) searchedGIN(r *read) (record.Index, bool) {
	if r.Scan != nil && !r.Scan.Sequential {
		at := slices.IndexFunc(r.Table.Indexes, func(i record.Index) bool { return i.FastUpdate && slices.Contains(r.Scan.Indexes, i.Name) })
		if at < 0 {
			return record.Index{}, false
		}
		return r.Table.Indexes[at], true
	}
	if _, pinpointed := index.Pinpoints(r.Read); !pinpointed && r.kept.Value < marks.MostOfTable {
		for _, n := range index.Design(r.Table, r.Tests, nil, x.Catalogue.Collation) {
			if existing, exists := index.Existing(r.Read, n); exists && existing.FastUpdate && !existing.Invalid {
				return existing, true
			}
		}
	}
	return record.Index{}, false
}
