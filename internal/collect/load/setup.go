package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

const (
	// maxLogins is how many users make the setup at once. A password's hash is
	// slow on purpose, so more would only queue.
	maxLogins = 8
	// defaultSessions share a fixed rate, unless its flows think for long.
	defaultSessions = 100
	// maxDefaultSessions bounds the logins that nobody asked for.
	maxDefaultSessions = 10_000
	// maxRechecks bounds the requests that ask whether inherited logins are still good.
	maxRechecks = 8
)

// sessionsFor returns how many of this shard's users a step needs to have made the setup.
func (e *Engine) sessionsFor(step Step) int {
	if len(e.script.Setup) == 0 {
		return 0
	}
	if step.Users > 0 {
		return int(e.shard.share(int64(step.Users)))
	}
	thinking := min(math.Ceil(2*step.Rate*e.script.MeanThinkSeconds), maxDefaultSessions)
	usual := min(max(defaultSessions, int(thinking)), cmp.Or(e.script.Accounts(), math.MaxInt))
	return max(int(e.shard.share(int64(cmp.Or(e.scenario.Load.Sessions, usual)))), 1)
}

// Unprepared returns how many users have yet to make the setup before the step can run.
func (e *Engine) Unprepared(step Step) int { return max(e.sessionsFor(step)-len(e.sessions.list), 0) }

// Prepare has those users make it. Run does so too, but a caller that watches
// the service will want that work apart.
func (e *Engine) Prepare(ctx context.Context, step Step) error {
	if step.Users/e.shard.count > maxUsers {
		return step.check(e.shard.count)
	}
	return e.logIn(ctx, e.sessionsFor(step))
}

// logIn brings the sessions up to count.
func (e *Engine) logIn(ctx context.Context, count int) error {
	have := len(e.sessions.list)
	if count <= have {
		return nil
	}
	if rows := e.script.Accounts(); rows > 0 && e.scenario.Data.Order == scenario.OrderUnique && e.shard.global(uint64(count-1)) >= uint64(rows) {
		return fmt.Errorf("each user needs a row of its own, and there are %d: %w", rows, ErrDataExhausted)
	}
	added := make([]*session, count-have)
	var next atomic.Int64
	work := func(ctx context.Context, most int) error {
		l := newLine(e.dialers)
		defer l.hangUp()
		defer onInterrupt(ctx, l.hangUp)()
		for range most {
			i := int(next.Add(1)) - 1
			if i >= len(added) {
				break
			}
			added[i] = newSession(e.shard.global(uint64(have + i)))
			if err := e.runSetup(ctx, l, added[i]); err != nil {
				return err
			}
		}
		return nil
	}
	// The first goes alone, so that a wrong password is tried once and locks no account.
	err := work(ctx, 1)
	if err == nil {
		group, ctx := errgroup.WithContext(ctx)
		for range min(maxLogins, cmp.Or(e.scenario.Load.Connections, maxLogins)) {
			group.Go(func() error { return work(ctx, len(added)) })
		}
		err = group.Wait()
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	e.sessions.list = append(e.sessions.list, added...)
	return nil
}

// runSetup gives the session a new login, or leaves it as it is.
func (e *Engine) runSetup(ctx context.Context, l *line, s *session) error {
	s.attempts++
	user, response := e.script.NewSetupUser(s.index, s.attempts), &wire.Response{}
	for _, request := range e.script.Setup {
		var why string
		if err := e.sendAside(ctx, l, user, request, response); err != nil {
			why = explain(err)
		} else if failure := user.Judge(request, response); failure != "" {
			why = user.Explain(request, failure, response)
			if failure != fmt.Sprint(response.Status) {
				why = fmt.Sprintf("status %d, but %s", response.Status, why)
			}
		}
		if why != "" {
			return e.setupError(s.index, request, why, user)
		}
	}
	s.login.Store(user.Login())
	return nil
}

// sendAside makes a request that is in no figure.
func (e *Engine) sendAside(ctx context.Context, l *line, user *script.User, request *script.Request, response *wire.Response) (err error) {
	var token string
	if request.NeedsToken {
		var current bool
		if token, current = e.tokens.Current(time.Now()); !current {
			token, err = e.tokens.Renew(ctx)
		}
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	target := int(user.Number() % uint64(len(e.targets)))
	return l.do(ctx, &call{
		target: target, request: user.Render(request, target, token), response: response,
		sent: time.Now(), timeout: cmp.Or(e.scenario.Load.Timeout, defaultTimeout), flight: &flight{},
	}, &traffic{})
}

func (e *Engine) setupError(index uint64, request *script.Request, why string, user *script.User) error {
	who := fmt.Sprintf("user %d", index+1)
	if rows := uint64(e.script.Accounts()); rows > 0 {
		who += fmt.Sprintf(" (row %d of the data)", index%rows+1)
	}
	if index < uint64(e.shard.count) {
		why += "; `run --check` shows the replies"
	}
	secrets := newSecrets(e.scenario, e.targets)
	secrets.addCaptured(user)
	return errors.New(secret.Masked(fmt.Sprintf("the setup failed for %s at %s: %s", who, request.Info.Name, why), secrets.Found))
}

// Recheck renews the logins taken over by Continue if the service has forgotten
// them, as one does that held them in memory and was restarted. It asks with
// the first user's reads.
func (e *Engine) Recheck(ctx context.Context) error {
	count, asked := len(e.sessions.list), 0
	if count == 0 {
		return nil
	}
	l, user, response := newLine(e.dialers), e.script.NewUser(0), &wire.Response{}
	defer l.hangUp()
	defer onInterrupt(ctx, l.hangUp)()
	user.Adopt(e.sessions.list[0].login.Load())
	user.Begin(0)
	for pass := range e.script.Passes {
		if pass[0].Info.Method != http.MethodGet || asked == maxRechecks {
			continue
		}
		if asked++; e.sendAside(ctx, l, user, pass[0], response) != nil {
			break // the load will say why
		}
		if e.script.Refused(pass[0], response) {
			l.hangUp()
			e.sessions.list = nil
			return e.logIn(ctx, count)
		}
		user.Judge(pass[0], response) // for the cookies that it may have replaced
	}
	return ctx.Err()
}
