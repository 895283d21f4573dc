package script

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/scenario/template"
)

// User is one user's values, cookies and buffers. It is not safe for concurrent use.
type User struct {
	script  *Script
	values  template.Values
	cookies cookies
	// login is nil without a setup. SettingUp is set in the user who makes one.
	login     *Login
	settingUp bool
	// drawn is the pass's row, and row the login's with the varied columns of that.
	drawn, row []string

	// last is the request that Render returned last.
	last *wire.Request

	request wire.Request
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
	turn := pass
	if s.data.Order != scenario.OrderSequential && s.data.Order != scenario.OrderUnique {
		turn = u.values.Pick(uint64(s.data.Rows.Len()))
	}
	u.drawn = s.rowOf(turn, u.drawn)
	u.values.Row = u.drawn
	if s.keptRows {
		u.row = s.rowOf(u.login.index, u.row)
		for _, column := range s.varied {
			u.row[column] = u.drawn[column]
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
	m := append(append(u.request.Message[:0], r.shape.Method...), ' ')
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

	headEnd := len(m)
	m, rest := r.body.AppendShared(append(m, endOfHead...), u.request.Rest[:0], &u.values)
	u.request = r.shape
	u.request.Message, u.request.Rest = m, rest
	size := u.request.Size() - headEnd - len(endOfHead)
	if method := r.shape.Method; size > 0 || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch {
		var line [40]byte
		u.request.Message = slices.Insert(m, headEnd, strconv.AppendInt(appendName(line[:0], "Content-Length"), int64(size), 10)...)
	}
	return &u.request
}

const endOfHead = "\r\n\r\n"

// appendName ends the line before and starts a header.
func appendName(message []byte, name string) []byte {
	return append(append(append(message, "\r\n"...), name...), ": "...)
}
