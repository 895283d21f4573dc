// Package script owns what is said to the target: a scenario's requests
// compiled and rendered, and the judging of their replies. It opens no
// connection and keeps no time.
package script

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// Script is a scenario ready to send. It is safe for concurrent use.
type Script struct {
	Requests []*Request
	// Flow is set when a pass is all of Requests in order, and not one of them.
	Flow bool

	targets  []target
	data     *scenario.Data
	seed     uint64
	scope    *template.Scope
	captures []string
	// shares holds the running sum of the weights, as fractions of the whole.
	shares []float64
}

// Compile checks the requests and renders what never changes, for each target.
func Compile(sc *scenario.Scenario, urls []*url.URL) (*Script, error) {
	if len(sc.Requests) == 0 {
		return nil, errors.New("the scenario has no request; add one under requests or flow")
	}
	s := &Script{Flow: sc.Flow, data: sc.Data, seed: sc.Seed}
	if s.seed == 0 {
		// A second run with the same {{uuid}} values would only collide with the first.
		s.seed = rand.Uint64()
	}
	for _, u := range urls {
		t, err := newTarget(u, sc.Auth)
		if err != nil {
			return nil, err
		}
		s.targets = append(s.targets, t)
	}
	columns, err := checkData(sc.Data)
	if err != nil {
		return nil, err
	}
	for _, r := range sc.Requests {
		for _, c := range r.Capture {
			if name := template.Normalize(c.Name); !slices.Contains(s.captures, name) {
				s.captures = append(s.captures, name)
			}
		}
	}
	s.scope = template.NewScope(columns, s.captures)

	known := slices.Clone(columns)
	for _, spec := range sc.Requests {
		r, err := s.compile(spec, known, sc.Auth.OAuth2 != nil)
		if err != nil {
			return nil, fmt.Errorf("request %q: %w", nameOf(spec), err)
		}
		s.Requests = append(s.Requests, r)
		for _, c := range spec.Capture {
			if s.Flow {
				known = append(known, c.Name)
			}
		}
	}
	return s, s.share()
}

func checkData(data *scenario.Data) (columns []string, err error) {
	if data == nil {
		return nil, nil
	}
	if len(data.Rows) == 0 {
		return nil, fmt.Errorf("%s has no rows; add some below its header", data.File)
	}
	for i, row := range data.Rows {
		if len(row) < len(data.Columns) {
			return nil, fmt.Errorf("%s: row %d has %d values for %d columns", data.File, i+1, len(row), len(data.Columns))
		}
	}
	return data.Columns, nil
}

// share turns weights into shares. With no weight at all, they are equal.
func (s *Script) share() error {
	weighted := !s.Flow && slices.ContainsFunc(s.Requests, func(r *Request) bool { return r.Info.Weight != 0 })
	var sum float64
	for _, r := range s.Requests {
		if !weighted {
			r.Info.Weight = 1
		}
		if sum += r.Info.Weight; !(r.Info.Weight >= 0) || math.IsInf(sum, 0) {
			return fmt.Errorf("request %q: its weight must be a number above zero", r.Info.Name)
		}
		s.shares = append(s.shares, sum)
	}
	for i := range s.shares {
		s.shares[i] /= sum
	}
	return nil
}

// Only returns the script of a mix in which First picks requests of one name.
func (s *Script) Only(name string) (*Script, error) {
	only := *s
	only.shares = nil
	var sum float64
	for _, r := range s.Requests {
		if r.Info.Name == name {
			sum += r.Info.Weight
		}
		only.shares = append(only.shares, sum)
	}
	if s.Flow || sum == 0 {
		return nil, fmt.Errorf("request %q cannot be sent alone: it is in a flow, or has no weight", name)
	}
	for i := range only.shares {
		only.shares[i] /= sum
	}
	return &only, nil
}

// First returns the index of the request that opens the pass numbered pass.
// Steps of the golden ratio keep even a short run close to the weights, which
// random draws would not.
func (s *Script) First(pass uint64) int {
	if s.Flow || len(s.shares) == 1 {
		return 0
	}
	const goldenRatio = 0x9e3779b97f4a7c15 // its fraction, in units of 2⁻⁶⁴
	point := float64((s.seed+pass)*goldenRatio>>11) / (1 << 53)
	return slices.IndexFunc(s.shares, func(share float64) bool { return point < share })
}

// Exhausted reports whether unique data has no row for the pass numbered pass.
func (s *Script) Exhausted(pass uint64) bool {
	return s.data != nil && s.data.Order == scenario.OrderUnique && pass >= uint64(len(s.data.Rows))
}

// Variables counts the values rendered so far.
func (s *Script) Variables() []record.Variable {
	var list []record.Variable
	for _, c := range s.scope.Counts() {
		list = append(list, record.Variable(c))
	}
	return list
}

// nameOf leaves the query out of a made-up name, since it may hold a key.
func nameOf(spec scenario.Request) string {
	if spec.Name != "" {
		return spec.Name
	}
	path, _, _ := strings.Cut(spec.Path, "?")
	return strings.TrimSpace(spec.Method + " " + path)
}
