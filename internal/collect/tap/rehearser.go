package tap

import "github.com/chokepoint/chokepoint/internal/collect/tap/rehearsal"

// Rehearser is the part of a Handle that acts out changes to the service's
// code. A drop or a cheap write loses data: the caller must have leave for that.
//
// The records go on counting what the client sent and was told, in the client's
// order. So a held-back statement's time and lock wait show up in its COMMIT.
type Rehearser interface {
	// Rehearse replaces the rehearsals in force; with none, it clears them. One
	// that stays in the list keeps its account and what it has learned. A new one
	// starts on each connection at its next transaction, and first lets
	// rehearsal.Lessons calls through to learn the reply, so warm it up before
	// measuring. One that is taken out answers nothing more, and what it holds
	// back is still sent before its COMMIT. Close clears them, and so does the
	// death of this process.
	Rehearse(list ...rehearsal.Rehearsal) error
	// Rehearsed returns an account for each rehearsal in force, in the order
	// given. Read it before taking a rehearsal out: its account goes with it.
	Rehearsed() ([]rehearsal.Account, error)
}

func (c *collector) Rehearse(list ...rehearsal.Rehearsal) error {
	if err := rehearsal.Check(list); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return errClosed
	}
	return c.source.rehearse(list)
}

func (c *collector) Rehearsed() ([]rehearsal.Account, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.source == nil {
		return nil, errClosed
	}
	return c.source.rehearsed()
}

func (p *proxy) rehearse(list []rehearsal.Rehearsal) error {
	p.acted.Set(list)
	return nil
}

func (p *proxy) rehearsed() ([]rehearsal.Account, error) { return p.acted.Accounts(), nil }
