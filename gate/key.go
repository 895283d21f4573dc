package gate

import "context"

type contextKey struct{}

// WithKey names on whose behalf a permit is asked for, such as a tenant. With
// [Config.MaxPerKey], one tenant stuck on its hot row then can't take every
// permit. The empty key has no cap.
func WithKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, contextKey{}, key)
}

func keyOf(ctx context.Context) string {
	key, _ := ctx.Value(contextKey{}).(string)
	return key
}

// share is one key's part of the gate. Callers past the cap stay out of the
// gate's queue, so that a grant never has to search for a caller it may admit.
type share struct {
	key string
	// active counts its callers that hold a permit or are in the gate's queue.
	active int
	// overflow is empty unless active is at the cap.
	overflow line
}

// The methods below need g.mu held.

func (g *Gate) atCap(key string) bool {
	if key == "" {
		return false
	}
	sh := g.shares[key]
	return sh != nil && sh.active >= g.config.MaxPerKey
}

// join counts a caller against its key. It returns nil for the empty key.
func (g *Gate) join(key string) *share {
	if key == "" {
		return nil
	}
	sh := g.shares[key]
	if sh == nil {
		sh = &share{key: key}
		g.shares[key] = sh
	}
	sh.active++
	return sh
}

// leave undoes join, and moves the key's next caller to the gate's queue.
func (g *Gate) leave(sh *share) {
	if sh == nil {
		return
	}
	if w := sh.overflow.first; w != nil {
		sh.overflow.remove(w)
		g.queue.push(w)
		return
	}
	if sh.active--; sh.active == 0 {
		delete(g.shares, sh.key)
	}
}
