package accesslog

import (
	"cmp"
	"maps"
	"slices"
)

// maxHours is how many hours are counted by the second at once, at 14 KB each.
const maxHours = 1000

// rates finds the busiest second and minute. Lines come in any order, as the
// files of several servers do.
type rates map[hostHour]*hour

type hostHour struct {
	host *host
	hour int64
}

type hour struct {
	total   int64
	seconds [3600]uint32
}

// peak is a host's highest rates, in requests a second.
type peak struct{ second, minute float64 }

func (r rates) add(h *host, second int64) {
	id := hostHour{h, second / 3600}
	counts := r[id]
	if counts == nil {
		if len(r) == maxHours {
			r.settle(maxHours / 2)
		}
		counts = &hour{}
		r[id] = counts
	}
	counts.total++
	counts.seconds[second%3600]++
}

// settle moves the peaks of all but the busiest hours to their hosts, and forgets those hours.
func (r rates) settle(keep int) {
	ids := slices.SortedFunc(maps.Keys(r), func(a, b hostHour) int {
		return cmp.Or(cmp.Compare(r[b].total, r[a].total), cmp.Compare(a.hour, b.hour))
	})
	for _, id := range ids[keep:] {
		p := &id.host.peak
		for minute := range slices.Chunk(r[id].seconds[:], 60) {
			sum := 0.0
			for _, count := range minute {
				sum, p.second = sum+float64(count), max(p.second, float64(count))
			}
			p.minute = max(p.minute, sum/60)
		}
		delete(r, id)
	}
}
