// Package token owns the OAuth2 access token of a run: getting it, and
// replacing it before it expires. It never talks to the target, and its errors
// hold no secret.
package token

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

const (
	// retryAfter spaces the attempts while the token endpoint fails.
	retryAfter = 250 * time.Millisecond
	// forever is the life of a token that states none.
	forever = 100 * 365 * 24 * time.Hour
)

// ErrUnavailable marks every failure to get a token.
var ErrUnavailable = errors.New("cannot get a token")

// Keeper holds the current token. It is safe for concurrent use.
type Keeper struct {
	grant   *grant
	current atomic.Pointer[lease]

	// flight is held for each call to the endpoint, and guards the rest.
	flight   chan struct{}
	failure  error
	failedAt time.Time
}

// lease is a token with the times to replace it and to stop using it.
type lease struct {
	header         string
	renew, expires time.Time
}

func newLease(accessToken string, asked time.Time, life time.Duration) *lease {
	// A JWT's times are whole seconds, so it may end a second early.
	renew := max((life-time.Second)/10*9, life/4)
	return &lease{
		header:  "Bearer " + accessToken,
		renew:   asked.Add(renew),
		expires: asked.Add(life - min(life/20, time.Second)),
	}
}

// Current returns the Authorization header, if there is a token that is still good.
func (k *Keeper) Current(now time.Time) (header string, ok bool) {
	if l := k.current.Load(); l != nil && now.Before(l.expires) {
		return l.header, true
	}
	return "", false
}

// Renew returns the Authorization header, after replacing the token if that is
// due. Callers that come during a call to the endpoint share its outcome.
func (k *Keeper) Renew(ctx context.Context) (header string, err error) {
	select {
	case k.flight <- struct{}{}:
		defer func() { <-k.flight }()
	case <-ctx.Done():
		return "", errors.Join(ErrUnavailable, ctx.Err())
	}
	asked := time.Now()
	if l := k.current.Load(); l != nil && asked.Before(l.renew) {
		return l.header, nil
	}
	if k.failure != nil && asked.Sub(k.failedAt) < retryAfter {
		return "", k.failure
	}
	accessToken, life, err := k.grant.fetch(ctx)
	if err != nil {
		if ctx.Err() == nil {
			k.failure, k.failedAt = err, time.Now()
		}
		return "", err
	}
	l := newLease(accessToken, asked, life)
	k.current.Store(l)
	return l.header, nil
}

// KeepFresh renews the token ahead of its expiry until ctx ends, so that no
// request has to wait for one.
func (k *Keeper) KeepFresh(ctx context.Context) {
	for {
		wait := retryAfter
		if l := k.current.Load(); l != nil {
			wait = time.Until(l.renew)
		}
		if !sleep(ctx, wait) {
			return
		}
		// A failure comes to light when the token runs out and a request needs one.
		_, _ = k.Renew(ctx)
		if !sleep(ctx, retryAfter) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
