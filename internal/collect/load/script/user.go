package script

import (
	"net/http"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// maxCopiedBodyBytes is the largest fixed body that is copied behind its
// headers to save a write. Larger ones are shared by all users.
const maxCopiedBodyBytes = 16 << 10

// User is one user's values, cookies and buffers. It is not safe for concurrent use.
type User struct {
	script  *Script
	values  template.Values
	cookies cookies
	// login is nil without a setup. SettingUp is set in the user who makes one.
	login     *Login
	settingUp bool
	row       []string // the login's, with the varied columns of another

	// last is the request that Render returned last.
	last *wire.Request

	request       wire.Request
	message, body []byte
}

// NewUser returns the user that {{user}} calls number.
func (s *Script) NewUser(number uint64) *User {
	return &User{script: s, values: template.Values{User: number, Captured: make([]string, len(s.captures))}}
}

// Number returns what {{user}} is.
func (u *User) Number() uint64 { return u.values.User }

// Begin starts the pass numbered pass, from 0: one request of a mix, or one
// time through a flow. With a setup, Adopt comes first.
func (u *User) Begin(pass uint64) {
	s := u.script
	u.values.Start(s.seed, pass+1)
	if s.data == nil {
		return
	}
	rows := uint64(len(s.data.Rows))
	if s.data.Order == scenario.OrderSequential || s.data.Order == scenario.OrderUnique {
		u.values.Row = s.data.Rows[pass%rows]
	} else {
		u.values.Row = s.data.Rows[u.values.Pick(rows)]
	}
	if s.keptRows {
		u.row = append(u.row[:0], s.rowOf(u.login.index)...)
		for _, column := range s.varied {
			u.row[column] = u.values.Row[column]
		}
		u.values.Row = u.row
	}
	u.showColumns(s.lasting)
}

// showColumns lets each column that a capture from that slot on hides be seen
// until the capture is made, which in another flow is never.
func (u *User) showColumns(from int) {
	for slot := from; slot < len(u.script.hidden); slot++ {
		if column := u.script.hidden[slot]; column >= 0 {
			u.values.Captured[slot] = u.values.Row[column]
		}
	}
}

// Columns yields the names and values of the user's row.
func (u *User) Columns(yield func(name, value string) bool) {
	for i, value := range u.values.Row {
		if !yield(u.script.data.Columns[i], value) {
			return
		}
	}
}

// ForgetCookies makes the user a new visitor.
func (u *User) ForgetCookies() { u.cookies = cookies{} }

// Render returns the request for the target of that index, valid until the
// next call. Token is the Authorization header of a request that NeedsToken.
func (u *User) Render(r *Request, target int, token string) *wire.Request {
	if r.rendered != nil && u.cookies.empty() {
		u.last = &r.rendered[target]
	} else {
		u.last = u.render(r, target, token)
	}
	return u.last
}

func (u *User) render(r *Request, target int, token string) *wire.Request {
	t := &u.script.targets[target]
	m := append(append(u.message[:0], r.shape.Method...), ' ')
	m = r.path.Append(append(m, t.basePath...), &u.values)
	m = append(m, " HTTP/1.1\r\nHost: "...)
	if r.host != nil {
		m = r.host.Append(m, &u.values)
	} else {
		m = append(m, t.host...)
	}
	for _, h := range r.headers {
		m = h.value.Append(appendName(m, h.name), &u.values)
	}
	if r.NeedsToken {
		m = append(appendName(m, "Authorization"), token...)
	} else if !r.authorized && t.authorization != "" {
		m = append(appendName(m, "Authorization"), t.authorization...)
	}
	m = u.appendCookies(m, r)

	body := r.fixedBody
	if r.body != nil {
		u.body = r.body.Append(u.body[:0], &u.values)
		body = u.body
	}
	if method := r.shape.Method; len(body) > 0 || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch {
		m = strconv.AppendInt(appendName(m, "Content-Length"), int64(len(body)), 10)
	}
	m = append(m, "\r\n\r\n"...)

	u.request = r.shape
	if len(r.fixedBody) > maxCopiedBodyBytes {
		u.request.Rest = body
	} else {
		m = append(m, body...)
	}
	u.message, u.request.Message = m, m
	return &u.request
}

// appendName ends the line before and starts a header.
func appendName(message []byte, name string) []byte {
	return append(append(append(message, "\r\n"...), name...), ": "...)
}
