package accesslog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

// Fill makes a weighted mix of all that was read, which uses the log up.
func (l *Log) Fill(d *draft.Draft, guide Guide) error {
	for _, warning := range l.warnings {
		d.Warnf("%s", warning)
	}
	h, err := l.chooseHost(d)
	if err != nil {
		return err
	}
	m := newMix(l.options, l.takeRequests(h), l.tally.threshold, guide.Paths)
	l.skipped[rare] = int64(math.Round(m.rare))
	if len(m.all) == 0 {
		return errors.New("no route is frequent enough to import. " + l.skips())
	}
	if h.name != "" {
		d.Origin = h.name
	}
	off := m.fill(d, guide)
	if guide.Done != nil {
		guide.Done()
	}
	l.describe(d, h, off, m)
	return m.fillData(d, h.requests)
}

// chooseHost takes one, since a scenario has one target.
func (l *Log) chooseHost(d *draft.Draft) (*host, error) {
	l.rates.settle(0)
	hosts := slices.SortedFunc(maps.Values(l.hosts), func(a, b *host) int { return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.name, b.name)) })
	if len(hosts) == 0 {
		return nil, errors.New("the log has no request to import. " + l.skips())
	}
	var names []string
	for _, h := range hosts[:min(len(hosts), 5)] {
		names = append(names, fmt.Sprintf("%s (%d)", cmp.Or(h.name, "no host"), h.requests))
	}
	chosen := hosts[0]
	if want := l.options.Host; want != "" && want != AllHosts {
		if chosen = l.hosts[want]; chosen == nil {
			return nil, fmt.Errorf("no request goes to %s; the log has %s", want, strings.Join(names, ", "))
		}
	}
	for _, h := range hosts {
		if h != chosen {
			l.skipped[otherHost] += h.requests
			d.Warnf("took only the requests to %s, of %s; choose with --host, or join all with --host '*'",
				cmp.Or(chosen.name, "no host"), strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

func (l *Log) takeRequests(h *host) (requests []*seen) {
	for _, r := range l.tally.rows {
		if r.host == h {
			method, target, _ := strings.Cut(r.request[len(h.name)+1:], " ")
			location, query, _ := strings.Cut(target, "?")
			requests = append(requests, &seen{method, location, query, location, r.count})
		}
	}
	l.tally.rows, l.tally.index = nil, nil
	return requests
}

// missing holds the percentages of the mix that are switched off.
type missing struct{ bodies, deletes, keys float64 }

// negligiblePercent of the traffic is not worth asking the user for a file of keys.
const negligiblePercent = 1

func (m *mix) fill(d *draft.Draft, guide Guide) (off missing) {
	var sum, supplied float64
	forms := map[string]int{}
	for _, route := range m.all {
		sum += float64(route.Count)
		forms[route.Method+route.Pattern()]++
	}
	var needKeys []int
	names := map[string]int{}
	for i, route := range m.all {
		percent := 100 * float64(route.Count) / sum
		spell := func(key *Key) string { return key.Mark(d) }
		r := draft.Request{
			Name: route.Method + " " + route.Pattern(), Method: route.Method, Path: route.path(spell) + route.query(spell),
			Weight: max(math.Round(percent*1000)/1000, 0.001), Comment: route.comment(),
		}
		if forms[route.Method+route.Pattern()] > 1 {
			r.Name += route.query(braced)
		}
		if names[r.Name]++; names[r.Name] > 1 {
			r.Name += fmt.Sprintf(" (%d)", names[r.Name])
		}
		complete := guide.Complete != nil && guide.Complete(route, &r)
		switch {
		case route.Method == "DELETE":
			r.Off, off.deletes = fmt.Sprintf("it deletes data; to send it, set %v", r.Weight), off.deletes+percent
		case !complete && route.Method != "GET" && route.Method != "HEAD":
			r.Off, off.bodies = fmt.Sprintf("the log lacks its body; add one, and set %v", r.Weight), off.bodies+percent
		case slices.ContainsFunc(route.Keys(), func(key *Key) bool { return key.Supplied }):
			needKeys, supplied = append(needKeys, i), supplied+percent
		}
		d.Requests = append(d.Requests, r)
	}
	for _, i := range needKeys {
		if supplied < negligiblePercent && m.options.Keys == nil {
			d.Requests[i].Off, off.keys = fmt.Sprintf("its keys cannot be made up; add them as data, and set %v", d.Requests[i].Weight), supplied
			continue
		}
		for _, key := range m.all[i].Keys() {
			if key.Supplied && !slices.Contains(m.needed, key.Name) {
				m.needed = append(m.needed, key.Name)
			}
		}
	}
	return off
}

func (m *mix) fillData(d *draft.Draft, requests int64) error {
	switch {
	case m.options.Keys != nil && len(m.columns) == 0:
		d.Warnf("no route has a key, so %s is not written", m.options.KeysPath)
	case m.options.Keys != nil:
		d.DataFile = m.options.KeysPath
		d.Warnf("%s holds real ids and search terms from the log: do not share it", m.options.KeysPath)
		return m.columns.write(m.options.Keys, requests)
	case len(m.needed) > 0:
		d.DataFile = d.ExactVariable("KEYS", fmt.Sprintf("a CSV file with the columns %s, whose values cannot be made up; "+
			"`import --keys FILE` writes one from the log, with its skew", strings.Join(m.needed, ", ")))
	}
	return nil
}

// Mark returns the template or the variable that stands for the key.
func (k *Key) Mark(d *draft.Draft) string {
	switch {
	case k.Secret:
		return d.Variable(k.Name, "the credential "+k.Name+" in a URL, percent-encoded")
	case k.Supplied:
		return d.Template(k.Name)
	case k.Exponent == 0:
		return d.Template(fmt.Sprintf("int %d %d", k.Low, k.High))
	}
	return d.Template(fmt.Sprintf("zipf %d %d %v", k.Low, k.High, k.Exponent))
}
