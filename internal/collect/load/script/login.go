package script

import (
	"net/http"
	"net/url"
	"sync"
	"time"
)

// expiryMargin keeps a cookie from expiring between the look at it and the request.
const expiryMargin = 100 * time.Millisecond

// Login is what one run of the setup left: a row, captured values and cookies.
// Several users may hold it at once.
type Login struct {
	index uint64 // of its user among all shards', from 0

	mu       sync.Mutex // guards the fields below
	captured []string   // the setup's, which have the first slots
	cookies  cookies
	// expiries has the end of each of the setup's cookies that states one.
	expiries map[string]time.Time
}

// NewSetupUser returns a user who is to send the Setup for the user of that
// index, from 0 among all shards'. Each attempt has its own random values.
func (s *Script) NewSetupUser(index, attempt uint64) *User {
	u := s.NewUser(0)
	u.settingUp = true
	u.Adopt(&Login{index: index, captured: make([]string, s.lasting), expiries: map[string]time.Time{}})
	u.values.Start(^s.seed+attempt, index+1)
	if s.keptRows {
		u.values.Row = s.rowOf(index, nil)
		u.showColumns(0)
	}
	return u
}

// rowOf deals rows in turn, whatever the data's order: random draws would give
// one account to two users, and shards share no seed.
func (s *Script) rowOf(user uint64, buffer []string) []string {
	return s.data.Rows.Row(int(user%uint64(s.data.Rows.Len())), buffer)
}

// Accounts returns how many users can have a row to themselves, or 0 if users keep no rows.
func (s *Script) Accounts() int {
	if !s.keptRows {
		return 0
	}
	return s.data.Rows.Len()
}

// Login returns the one that the user holds, or nil.
func (u *User) Login() *Login { return u.login }

// Adopt makes the user the holder of a login, as that stands now.
func (u *User) Adopt(l *Login) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u.login, u.cookies, u.values.User = l, l.cookies, l.index+1
	copy(u.values.Captured, l.captured)
}

// Expired reports whether a cookie of the setup's has reached the end of its
// life. One that the service deleted does not count: a message for the next
// page goes that way.
func (l *Login) Expired(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, end := range l.expiries {
		if end.Sub(now) < expiryMargin {
			return true
		}
	}
	return false
}

func (l *Login) keepValue(slot int, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.captured[slot] = value
}

// keepCookie returns the jar that it is in.
func (l *Login) keepCookie(from *url.URL, c *http.Cookie, bySetup bool) cookies {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cookies.keep(from, c)
	if _, watched := l.expiries[c.Name]; watched || bySetup {
		now, end := time.Now(), c.Expires
		if c.MaxAge != 0 {
			end = now.Add(time.Duration(min(c.MaxAge, 1<<30)) * time.Second)
		}
		if l.expiries[c.Name] = end; !end.After(now) {
			delete(l.expiries, c.Name)
		}
	}
	return l.cookies
}
