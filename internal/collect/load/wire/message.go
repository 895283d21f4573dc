// Package wire owns the generator's connections: dialing, and one exchange at a
// time over HTTP/1.1 or HTTP/2. It knows no scenario, schedule or statistic.
//
// HTTP/1.1 is spoken by hand. A general client costs several times the CPU, and
// adds headers, follows redirects or resends requests behind the caller's back;
// a general parser ties the largest header to a buffer that every connection
// pays for, and reads bodies that need only be counted.
package wire

import (
	"bytes"
	"errors"
	"iter"
	"time"
)

const (
	// MaxKeptBytes is how much of a body is kept when one is asked for.
	MaxKeptBytes = 16 << 20
	// maxHeadBytes bounds a reply's headers, with its interim replies and trailers.
	maxHeadBytes = 256 << 10
	// maxIdleBytes is the largest body buffer that a Response holds on to.
	maxIdleBytes = 256 << 10
)

var (
	// ErrProtocol marks a reply that is not HTTP.
	ErrProtocol = errors.New("the reply is not valid HTTP")
	// ErrTLS marks a failed handshake.
	ErrTLS = errors.New("the TLS handshake failed")
	// ErrStale says that the server closed an idle connection without taking
	// the request, which may therefore be sent on a new one.
	ErrStale = errors.New("the server had closed the connection")
)

// Conn is one connection. Only Close may be called during an exchange.
type Conn interface {
	// Do sends a request and reads its reply to the last byte. After an error
	// the connection is closed.
	Do(req *Request, resp *Response, now, deadline time.Time) error
	// Closed reports whether the connection is known to be of no more use.
	Closed() bool
	Close()
}

// Request is a rendered HTTP/1.1 request.
type Request struct {
	// Message is all of it, unless parts of the body are too large to be worth
	// copying: then Rest holds the body from the first of those on.
	Message []byte
	Rest    []string
	Method  string
	// Close is set when the request tells the server to close the connection.
	Close bool
	// KeepHeader and KeepBody ask for more of the reply than its status and size.
	KeepHeader, KeepBody bool
}

// Size returns how many bytes the request has.
func (r *Request) Size() int {
	size := len(r.Message)
	for _, part := range r.Rest {
		size += len(part)
	}
	return size
}

// Split returns the request's head, and its body in parts that stay as they are
// when Message is reused.
func (r *Request) Split() (head []byte, body []string) {
	_, start, _ := bytes.Cut(r.Message, []byte("\r\n\r\n"))
	if len(start) > 0 {
		body = append(body, string(start))
	}
	return r.Message[:len(r.Message)-len(start)], append(body, r.Rest...)
}

// Response is a reply. Its buffers are reused by the next exchange.
type Response struct {
	Status int
	// Bytes is the size of the body as it was sent.
	Bytes int64
	// Timing holds the Server-Timing headers, each followed by a comma.
	Timing []byte
	// Header holds "name:value\n" lines, and Body up to MaxKeptBytes, if asked for.
	Header, Body []byte
}

// Reset empties the response.
func (r *Response) Reset() {
	if cap(r.Body) > maxIdleBytes {
		r.Body = nil
	}
	*r = Response{Timing: r.Timing[:0], Header: r.Header[:0], Body: r.Body[:0]}
}

// Fields yields the names and values of the kept headers.
func (r *Response) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for line := range bytes.Lines(r.Header) {
			name, value, _ := bytes.Cut(line[:len(line)-1], []byte{':'})
			if !yield(name, value) {
				return
			}
		}
	}
}

// Field returns the first kept header of that name.
func (r *Response) Field(name string) (value []byte, found bool) {
	for have, value := range r.Fields() {
		if Named(have, name) {
			return value, true
		}
	}
	return nil, false
}

// Named reports whether have is the token want, in any letter case.
func Named(have []byte, want string) bool {
	if len(have) != len(want) {
		return false
	}
	for i, c := range have {
		if c|0x20 != want[i]|0x20 {
			return false
		}
	}
	return true
}

func (r *Response) addField(name, value []byte, keep bool) {
	if Named(name, "server-timing") {
		r.Timing = append(append(r.Timing, value...), ',')
	}
	if keep {
		r.Header = append(append(r.Header, name...), ':')
		r.Header = append(append(r.Header, value...), '\n')
	}
}

func (r *Response) addBody(part []byte, keep bool) {
	r.Bytes += int64(len(part))
	if keep {
		r.Body = append(r.Body, part[:min(len(part), MaxKeptBytes-len(r.Body))]...)
	}
}
