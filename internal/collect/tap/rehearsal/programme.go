package rehearsal

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Programme is the rehearsals in force on one tap. The zero value has none.
// It is safe for concurrent use.
type Programme struct {
	mu   sync.Mutex // serializes Set
	acts atomic.Pointer[[]*act]
}

// act is a rehearsal in force, shared by all of its connections.
type act struct {
	Rehearsal
	ended atomic.Bool

	mu      sync.Mutex // guards what follows
	account Account
	memory  memory
}

// Set replaces the list, which has passed Check. A rehearsal that is in both
// lists keeps its account and what it has learned. The others forget at once.
func (p *Programme) Set(list []Rehearsal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, after := p.inForce(), make([]*act, len(list))
	for i, r := range list {
		if kept := slices.IndexFunc(before, func(a *act) bool { return a.Rehearsal == r }); kept >= 0 {
			after[i] = before[kept]
		} else {
			after[i] = &act{Rehearsal: r, account: Account{Rehearsal: r, Declined: map[Reason]int64{}}}
		}
	}
	p.acts.Store(&after)
	for _, a := range before {
		if !slices.Contains(after, a) {
			a.mu.Lock()
			a.ended.Store(true)
			a.memory = memory{}
			a.mu.Unlock()
		}
	}
}

// Accounts returns one account for each rehearsal in force, in the order of Set.
func (p *Programme) Accounts() []Account {
	var accounts []Account
	for _, a := range p.inForce() {
		a.count(func(account *Account) {
			copied := *account
			copied.Declined = maps.Clone(account.Declined)
			accounts = append(accounts, copied)
		})
	}
	return accounts
}

// Concerns reports whether a rehearsal is in force for a connection. It takes
// no lock, since the relay asks for every chunk.
func (p *Programme) Concerns(login Login) bool {
	return slices.ContainsFunc(p.inForce(), func(a *act) bool { return a.Login == login })
}

func (p *Programme) inForce() []*act {
	if acts := p.acts.Load(); acts != nil {
		return *acts
	}
	return nil
}

func (a *act) count(change func(*Account)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.account)
}
