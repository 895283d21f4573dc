package script

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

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
	if u.script.Flow {
		u.keepCookies(resp)
	}
	if !r.accepts(resp.Status) {
		return statusKeys[resp.Status%len(statusKeys)]
	}
	var body []byte
	if r.shape.KeepBody {
		body = Decode(resp)
	}
	if !bytes.Contains(body, r.contains) {
		return record.ErrorExpect
	}
	for _, c := range r.captures {
		value, found := c.take(resp, body)
		if !found {
			return record.ErrorCapture
		}
		u.values.Captured[c.slot] = value
	}
	return ""
}

// Explain says in a sentence why Judge failed a reply.
func (r *Request) Explain(failure string, resp *wire.Response) string {
	switch failure {
	case record.ErrorExpect:
		return "the body does not contain " + strconv.Quote(string(r.contains))
	case record.ErrorCapture:
		for _, c := range r.captures {
			if _, found := c.take(resp, Decode(resp)); !found {
				return "the reply has no " + c.JSON + c.Header + " to capture as " + c.Name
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

// Captured returns the user's captured values by name.
func (u *User) Captured() map[string]string {
	values := map[string]string{}
	for i, name := range u.script.captures {
		values[name] = u.values.Captured[i]
	}
	return values
}

func (r *Request) accepts(status int) bool {
	if len(r.statuses) > 0 {
		return slices.Contains(r.statuses, status)
	}
	return status >= http.StatusOK && status < http.StatusBadRequest
}

func (c capture) take(resp *wire.Response, body []byte) (value string, found bool) {
	if c.Header != "" {
		field, found := resp.Field(c.Header)
		return string(field), found
	}
	result := gjson.GetBytes(body, strings.TrimPrefix(c.JSON, "$."))
	if result.Type == gjson.String {
		return result.Str, true
	}
	// The raw text keeps every digit of a long identifier.
	return result.Raw, result.Type != gjson.Null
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
