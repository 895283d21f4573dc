// Package script owns what is said to the target: a scenario's requests
// compiled and rendered, and the judging of their replies. It opens no
// connection, and minds no time but a cookie's.
package script

import (
	"errors"
	"fmt"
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
	// Flow is set when a pass is a sequence of Requests, and not one of them.
	Flow bool
	// Setup is what each user sends first.
	Setup []*Request
	// MeanThinkSeconds is the think time of the mean pass.
	MeanThinkSeconds float64

	targets []target
	seed    uint64
	scope   *template.Scope
	expiry  *expiry // nil without a setup
	// captures has the captured names, of which the first lasting are the setup's.
	captures []string
	lasting  int
	// hidden has, for each of them, the column of that name or -1.
	hidden []int

	data *scenario.Data
	// keptRows is set when users have rows for good, but for the varied columns.
	keptRows, usesUpRows bool
	varied               []int

	passes []scenario.Flow
	// shares holds the running sum of their weights, as fractions of the whole.
	shares []float64
}

// Compile checks the requests and renders what never changes, for each target.
func Compile(sc *scenario.Scenario, urls []*url.URL) (*Script, error) {
	if len(sc.Requests) == 0 {
		return nil, errors.New("the scenario has no request; add one under requests or flow")
	}
	s := &Script{
		Flow: sc.Flow, seed: sc.Seed, passes: slices.Clone(sc.Passes()),
		data: sc.Data, keptRows: sc.UsersKeepRows(), usesUpRows: sc.UsesUpRows(),
	}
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
	s.nameCaptures(sc.Setup, columns)
	s.lasting = len(s.captures)
	s.nameCaptures(sc.Requests, columns)
	for i, column := range columns {
		if slices.Contains(sc.Data.Vary, column) {
			s.varied = append(s.varied, i)
		}
	}
	if len(sc.Setup) > 0 {
		// Its values are counted in a scope of their own, which nobody reads.
		s.expiry, s.scope = newExpiry(sc), template.NewScope(columns, s.captures)
		if s.Setup, err = s.compileAll(sc, sc.Setup, columns); err != nil {
			return nil, fmt.Errorf("setup: %w", err)
		}
		s.watchSetup(sc.Setup)
	}
	s.scope = template.NewScope(columns, s.captures)
	for _, pass := range s.passes {
		requests, err := s.compileAll(sc, sc.Requests[pass.From:pass.To], slices.Concat(columns, s.captures[:s.lasting]))
		if err != nil {
			return nil, err
		}
		s.Requests = append(s.Requests, requests...)
	}
	return s, s.share()
}

func (s *Script) nameCaptures(requests []scenario.Request, columns []string) {
	for _, r := range requests {
		for _, c := range r.Capture {
			if name := template.Normalize(c.Name); !slices.Contains(s.captures, name) {
				s.captures, s.hidden = append(s.captures, name), append(s.hidden, slices.Index(columns, name))
			}
		}
	}
}

// compileAll takes a sequence, and the names that are known before its first request.
func (s *Script) compileAll(sc *scenario.Scenario, specs []scenario.Request, known []string) (requests []*Request, err error) {
	known = slices.Clip(known)
	for _, spec := range specs {
		r, err := s.compile(spec, known, sc.Auth.OAuth2 != nil)
		if err != nil {
			return nil, fmt.Errorf("request %q: %w", nameOf(spec), err)
		}
		requests = append(requests, r)
		for _, c := range spec.Capture {
			known = append(known, c.Name)
		}
	}
	return requests, nil
}

// keepsCookies reports whether users have jars.
func (s *Script) keepsCookies() bool { return s.Flow || s.expiry != nil }

func checkData(data *scenario.Data) (columns []string, err error) {
	if data == nil {
		return nil, nil
	}
	if data.Rows.Len() == 0 {
		return nil, fmt.Errorf("%s has no rows; add some below its header", data.File)
	}
	return data.Columns, nil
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
