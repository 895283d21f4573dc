package script

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
)

// statusKeys spares a service that mostly refuses an allocation for each reply.
var statusKeys = func() (keys [1000]string) {
	for status := range keys {
		keys[status] = strconv.Itoa(status)
	}
	return keys
}()

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// Judge takes the reply to the request rendered last, keeps its cookies and
// captures, and returns "" for a success or else a key of record.Requests.Errors.
func (u *User) Judge(r *Request, resp *wire.Response) (failure string) {
	if u.script.keepsCookies() {
		u.keepCookies(resp)
	}
	if !r.accepts(resp.Status) || r.needsLogin && !u.settingUp && u.script.hasExpiryStatus(r, resp) {
		return statusKeys[resp.Status%len(statusKeys)]
	}
	if u.script.sentToLogin(r, resp) {
		return record.ErrorAuth
	}
	from := reply{Response: resp}
	if r.shape.KeepBody {
		from.body = Decode(resp)
	}
	if r.sendsForm && passwordField.Match(from.body) {
		return record.ErrorAuth
	}
	if !bytes.Contains(from.body, r.contains) {
		return record.ErrorExpect
	}
	for i := range r.captures {
		c := &r.captures[i]
		value, found := u.take(c, &from)
		if !found {
			return record.ErrorCapture
		}
		if u.values.Captured[c.slot] = value; c.slot < u.script.lasting {
			u.login.keepValue(c.slot, value)
		}
	}
	return ""
}

// Explain says in a sentence why Judge failed a reply.
func (u *User) Explain(r *Request, failure string, resp *wire.Response) string {
	switch failure {
	case record.ErrorAuth:
		if !u.script.sentToLogin(r, resp) {
			return "the page asks for a password again; check the credentials, or give the request an `expect` if that page is right"
		}
		return "it redirects to the login page, so the user is not logged in"
	case record.ErrorExpect:
		return "the body does not contain " + strconv.Quote(string(r.contains)) + unreadable(resp)
	case record.ErrorCapture:
		for _, c := range r.captures {
			if _, found := u.take(&c, &reply{Response: resp, body: Decode(resp)}); !found {
				return "the reply has no " + c.source() + " to capture as " + c.Name + unreadable(resp)
			}
		}
	}
	var good []string
	for _, status := range r.statuses {
		good = append(good, strconv.Itoa(status))
	}
	if good == nil {
		good = []string{"2xx", "3xx"}
	}
	return "status " + failure + ", expected " + strings.Join(good, " or ")
}

// unreadable says so if the body is in an encoding that Decode does not know.
func unreadable(resp *wire.Response) string {
	encoding, found := resp.Field("content-encoding")
	if !found || len(resp.Body) == 0 || slices.Contains([]string{"gzip", "deflate", "identity"}, strings.ToLower(string(encoding))) {
		return ""
	}
	return fmt.Sprintf(" (its body is compressed as %.20q, which cannot be read; send `Accept-Encoding: gzip`)", encoding)
}

// Captured returns the user's captured values by name: the setup's, and the others.
func (u *User) Captured() (lasting, passing map[string]string) {
	lasting, passing = map[string]string{}, map[string]string{}
	for i, name := range u.script.captures {
		if i < u.script.lasting {
			lasting[name] = u.values.Captured[i]
		} else {
			passing[name] = u.values.Captured[i]
		}
	}
	return lasting, passing
}

func (r *Request) accepts(status int) bool {
	if len(r.statuses) > 0 {
		return slices.Contains(r.statuses, status)
	}
	return status >= http.StatusOK && status < http.StatusBadRequest
}

// Decode returns a kept body without its Content-Encoding, up to
// wire.MaxKeptBytes. Of a damaged one it returns what could be read.
func Decode(resp *wire.Response) []byte {
	encoding, _ := resp.Field("content-encoding")
	var decoder io.Reader
	var err error
	switch {
	case wire.Named(encoding, "gzip"):
		reader := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reader)
		decoder, err = reader, reader.Reset(bytes.NewReader(resp.Body))
	case wire.Named(encoding, "deflate"):
		decoder, err = zlib.NewReader(bytes.NewReader(resp.Body))
	}
	if decoder == nil || err != nil {
		return resp.Body
	}
	body, _ := io.ReadAll(io.LimitReader(decoder, wire.MaxKeptBytes))
	return body
}
