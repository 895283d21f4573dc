// Package wire finds the messages in a stream of PostgreSQL's protocol and
// reads the few fields that the tap needs. It does no I/O.
// pgproto3 would not do: it buffers each message whole, and one message
// can be a gigabyte.
package wire

import (
	"encoding/binary"
	"errors"
)

// HeaderLength is the size of a message's type and length.
const HeaderLength = 5

// Skip is the answer of Handler.Keep for a message of no interest.
const Skip = -1

// ErrLength means that a message declared a length that none can have, so
// that the next one cannot be found.
var ErrLength = errors.New("impossible message length")

// Handler receives the messages of one direction of a connection.
type Handler interface {
	// Keep returns how many bytes of a message's body Message needs, or Skip.
	// The rest is never copied.
	Keep(kind byte) int
	// Message is called once the whole message has passed. body is valid until
	// it returns, and cut is set when the message was longer.
	Message(kind byte, body []byte, cut bool)
}

// Framer follows a stream from just after the start-up packet, in chunks of
// any size. The zero value is ready to use.
type Framer struct {
	header    [HeaderLength]byte
	headerLen int
	remaining int // bytes of the body still to come
	keep      int
	cut       bool
	body      []byte // of a message that spans chunks
}

// Partial returns the type of the message that the stream is in the middle of.
func (f *Framer) Partial() (kind byte, ok bool) { return f.header[0], f.headerLen > 0 }

// Length returns that of the body of the message that Keep is being asked about.
func (f *Framer) Length() int { return f.remaining }

// Feed takes the next chunk. After an error the Framer is of no further use.
func (f *Framer) Feed(chunk []byte, h Handler) error {
	for len(chunk) > 0 {
		if f.headerLen < HeaderLength {
			n := copy(f.header[f.headerLen:], chunk)
			f.headerLen, chunk = f.headerLen+n, chunk[n:]
			if f.headerLen < HeaderLength {
				return nil
			}
			length := int32(binary.BigEndian.Uint32(f.header[1:]))
			if length < 4 {
				return ErrLength
			}
			f.remaining = int(length) - 4
			f.keep = min(h.Keep(f.header[0]), f.remaining)
			f.cut = f.keep < f.remaining
		}
		n := min(f.remaining, len(chunk))
		body := chunk[:max(min(n, f.keep-len(f.body)), 0)]
		f.remaining, chunk = f.remaining-n, chunk[n:]
		if f.remaining > 0 || f.body != nil {
			f.body = append(f.body, body...)
			body = f.body
		}
		if f.remaining > 0 {
			return nil
		}
		if f.keep != Skip {
			h.Message(f.header[0], body, f.cut)
		}
		f.headerLen, f.body = 0, nil
	}
	return nil
}
