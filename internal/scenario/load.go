package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Arrivals is a way to space the arrivals of a rate.
type Arrivals string

// The ways to space them.
const (
	ArrivalsEven   Arrivals = "even"
	ArrivalsRandom Arrivals = "random"
)

// ParseArrivals reads one of them.
func ParseArrivals(text string) (Arrivals, error) {
	switch arrivals := Arrivals(strings.ToLower(text)); arrivals {
	case "", ArrivalsEven, ArrivalsRandom:
		return arrivals, nil
	}
	return "", fmt.Errorf("arrivals are even or random (a Poisson process), not %.40q", text)
}

// with returns l overridden by the fields that change sets. Users and a rate
// displace each other.
func (l Load) with(change *Load) Load {
	if change == nil {
		change = &Load{}
	}
	if len(change.Users) > 0 || len(change.Rate) > 0 {
		l.Users, l.Rate = change.Users, change.Rate
	}
	return Load{
		Users:       slices.Clone(l.Users),
		Rate:        slices.Clone(l.Rate),
		Duration:    cmp.Or(change.Duration, l.Duration),
		Warmup:      cmp.Or(change.Warmup, l.Warmup),
		Timeout:     cmp.Or(change.Timeout, l.Timeout),
		Requests:    cmp.Or(change.Requests, l.Requests),
		Connections: cmp.Or(change.Connections, l.Connections),
		MaxUsers:    cmp.Or(change.MaxUsers, l.MaxUsers),
		Sessions:    cmp.Or(change.Sessions, l.Sessions),
		Arrivals:    cmp.Or(change.Arrivals, l.Arrivals),
		MaxRate:     l.MaxRate,
	}
}

func (l Load) validate() error {
	if len(l.Users) > 0 && len(l.Rate) > 0 {
		return errors.New("use users or rate, not both: users wait for each reply, while a rate sends on schedule")
	}
	for _, users := range l.Users {
		if users < 1 || users > maxUsers {
			return fmt.Errorf("users must be from 1 to %d, not %d", maxUsers, users)
		}
	}
	for _, rate := range l.Rate {
		if inRange := rate > 0 && rate <= maxRate; !inRange {
			return fmt.Errorf("a rate must be above 0 and at most %d a second, not %v", maxRate, rate)
		}
	}
	for _, field := range []struct {
		name     string
		negative bool
	}{
		{"duration", l.Duration < 0},
		{"warmup", l.Warmup != nil && *l.Warmup < 0},
		{"timeout", l.Timeout < 0},
		{"requests", l.Requests < 0},
		{"connections", l.Connections < 0},
		{"max_users", l.MaxUsers < 0},
		{"sessions", l.Sessions < 0},
	} {
		if field.negative {
			return fmt.Errorf("%s must not be negative", field.name)
		}
	}
	return nil
}
