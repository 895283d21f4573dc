package load

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/bulk"
	"github.com/chokepoint/chokepoint/internal/collect/load/script"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/secret"
)

// maxShownBytes is how much of a body Check returns.
const maxShownBytes = 64 << 10

// Reply is what one request of a Check got, with secrets masked.
type Reply struct {
	Name, Method, URL string
	// Setup is set on the requests of the setup.
	Setup bool
	// Status is 0 if no reply came.
	Status  int
	Headers []scenario.Header
	// Body is the first 64 KB, decompressed.
	Body    []byte
	Latency time.Duration
	// Error says why the request does not count as a success; empty if it does.
	Error string
}

// Check makes the setup, and then sends one of each request, or one pass of
// each flow up to its first failure. A request that fails has a Reply that says so; the error is for a
// check that could not be made.
func (e *Engine) Check(ctx context.Context) ([]Reply, error) {
	defer onInterrupt(ctx, e.hangUp)()
	secrets := newSecrets(e.scenario, e.targets)
	replies, err := e.check(ctx, secrets)
	// A later request may be what shows a value in an earlier reply to be secret.
	hide := secret.Masking(secrets.Found)
	for i := range replies {
		maskReply(&replies[i], hide)
		replies[i].Body = replies[i].Body[:min(len(replies[i].Body), maxShownBytes)]
	}
	return replies, err
}

func (e *Engine) check(ctx context.Context, secrets *secrets) (replies []Reply, err error) {
	user := e.script.NewUser(e.shard.global(0) + 1)
	if len(e.script.Setup) > 0 {
		first := e.script.NewSetupUser(e.shard.global(0), 0)
		replies, err = e.checkSequence(ctx, first, e.script.Setup, secrets)
		for i := range replies {
			replies[i].Setup = true
		}
		if err != nil || replies[len(replies)-1].Error != "" {
			return replies, err
		}
		user.Adopt(first.Login())
	}
	for requests := range e.script.Passes {
		pass := e.shard.global(e.passes)
		if e.script.Exhausted(pass) {
			return replies, ErrDataExhausted
		}
		e.passes++
		user.Begin(pass)
		more, err := e.checkSequence(ctx, user, requests, secrets)
		if replies = append(replies, more...); err != nil {
			return replies, err
		}
	}
	return replies, nil
}

// checkSequence stops at the first failure.
func (e *Engine) checkSequence(ctx context.Context, user *script.User, requests []*script.Request, secrets *secrets) (replies []Reply, err error) {
	for _, request := range requests {
		var token string
		if request.NeedsToken {
			if token, err = e.tokens.Renew(ctx); err != nil {
				return replies, cmp.Or(ctx.Err(), err)
			}
		}
		reply := e.checkOne(ctx, user, request, token, secrets)
		if err := ctx.Err(); err != nil {
			return replies, err
		}
		if replies = append(replies, reply); reply.Error != "" {
			break
		}
	}
	return replies, nil
}

func (e *Engine) checkOne(ctx context.Context, user *script.User, request *script.Request, token string, secrets *secrets) Reply {
	rendered := *user.Render(request, 0, token)
	rendered.KeepHeader, rendered.KeepBody = true, true
	head, body := rendered.Split()
	lines := strings.Split(string(head), "\r\n")
	path := strings.Fields(lines[0])[1]
	secrets.Text(path)
	bulk.MakeRoom(rendered.Size())
	secrets.Text(strings.Join(body, ""))
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		secrets.Header(name, value)
	}

	started := time.Now()
	c := call{request: &rendered, response: &wire.Response{}, flight: &flight{}, sent: started, timeout: cmp.Or(e.scenario.Load.Timeout, defaultTimeout)}
	err := e.line(0).do(ctx, &c, &traffic{})
	reply := Reply{
		Name: request.Info.Name, Method: request.Info.Method, URL: e.targets[0].Scheme + "://" + e.targets[0].Host + path,
		Status: c.response.Status, Latency: time.Since(started),
	}
	// Some is kept beyond what is shown, so that no secret is cut in two unmasked.
	decoded := script.Decode(c.response)
	reply.Body = decoded[:min(len(decoded), 2*maxShownBytes)]
	secrets.Text(string(reply.Body))
	for name, value := range c.response.Fields() {
		reply.Headers = append(reply.Headers, scenario.Header{Name: string(name), Value: string(value)})
		secrets.Header(string(name), string(value))
	}
	if err != nil {
		reply.Error = explain(err)
	} else if failure := user.Judge(request, c.response); failure != "" {
		reply.Error = user.Explain(request, failure, c.response)
	}
	secrets.addCaptured(user)
	return reply
}
