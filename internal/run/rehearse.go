package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"
	"github.com/chokepoint/chokepoint/internal/dsn"
	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/sqltext"
)

// Rehearse replaces the rehearsals in force on every tap.
func (s *Session) Rehearse(list []scenario.Rehearsal) (err error) {
	byTap := map[*placedTap][]rehearsal.Rehearsal{}
	for _, r := range list {
		t, acted, err := s.placeRehearsal(r)
		if err != nil {
			return err
		}
		byTap[t] = append(byTap[t], acted)
	}
	for _, t := range s.taps {
		err = errors.Join(err, t.Rehearse(byTap[t]...))
	}
	return err
}

// Rehearsed returns what a rehearsal that is in force has done so far, leaving
// out the calls that it learned from.
func (s *Session) Rehearsed(r scenario.Rehearsal) (record.Rehearsed, error) {
	t, acted, err := s.placeRehearsal(r)
	if err != nil {
		return record.Rehearsed{}, err
	}
	accounts, err := t.Rehearsed()
	i := slices.IndexFunc(accounts, func(a rehearsal.Account) bool { return a.Rehearsal == acted })
	if i < 0 {
		return record.Rehearsed{}, cmp.Or(err, errors.New("the tap no longer has the rehearsal in force"))
	}
	a := accounts[i]
	sum := record.Rehearsed{Applied: a.Applied, Guessed: a.OtherParameters, Failed: a.Failed + a.Mismatched}
	var most int64
	for _, reason := range slices.Sorted(maps.Keys(a.Declined)) {
		count := a.Declined[reason]
		if reason == rehearsal.Learning {
			continue
		}
		if sum.Declined += count; count > most {
			most, sum.Because = count, reason.Explain()
		}
	}
	return sum, nil
}

// placeRehearsal finds the tap, and names the service's role and database.
func (s *Session) placeRehearsal(r scenario.Rehearsal) (*placedTap, rehearsal.Rehearsal, error) {
	acted := rehearsal.Rehearsal{
		Kind: rehearsal.Kind(r.Kind), Statement: record.StatementID(sqltext.ID(sqltext.Normalize(r.Statement))),
		Login: rehearsal.Login{Role: r.Role, Database: r.Database},
	}
	node := record.NodeDatabase
	if r.OtherDatabase > 0 {
		node = s.others[r.OtherDatabase-1].name
	}
	i := slices.IndexFunc(s.taps, func(t *placedTap) bool { return t.node == node })
	if i < 0 {
		return nil, acted, fmt.Errorf("no tap stands before %s", node)
	}
	sc := s.config.Scenario
	_, login := sc.Login(r.OtherDatabase)
	if sc.Service == nil && s.taps[i].upstream != "" {
		login = s.taps[i].upstream
	}
	if config, err := dsn.Config(login); err == nil {
		acted.Role = cmp.Or(acted.Role, config.User)
		acted.Database = cmp.Or(acted.Database, config.Database, config.User)
	}
	return s.taps[i], acted, nil
}

// Tapped reports whether a tap stands before a server, and whether it leads to a
// pooler or is another process's.
func (s *Session) Tapped(node string) (tapped, pooled, standing bool) {
	for _, t := range s.taps {
		if t.node == node {
			return true, t.pooled, t.Standing()
		}
	}
	return false, false, false
}
