package wire

import "encoding/binary"

// Piece is a whole message, or a part of one that is too long to buffer.
type Piece struct {
	Bytes []byte // as they came, and valid until the next call of Next
	First bool   // they start with the message's header
	Whole bool
}

// Kind returns the type of the message that a first piece starts.
func (p Piece) Kind() byte { return p.Bytes[0] }

// Body returns what follows the header of a first piece.
func (p Piece) Body() []byte { return p.Bytes[HeaderLength:] }

// Splitter cuts a stream into messages for a reader that may leave some out,
// where a Framer only watches. It must start between two messages.
type Splitter struct {
	// Limit is the length of the longest message that is given whole.
	Limit int

	begun     []byte // of a message that spans chunks
	remaining int    // of a message that is given in pieces
}

// Partial reports whether the stream is in the middle of a message.
func (s *Splitter) Partial() bool { return len(s.begun) > 0 || s.remaining > 0 }

// Next takes one piece from chunk. The piece is empty if it needs more bytes.
func (s *Splitter) Next(chunk []byte) (piece Piece, rest []byte, err error) {
	if s.remaining > 0 {
		n := min(s.remaining, len(chunk))
		s.remaining -= n
		return Piece{Bytes: chunk[:n]}, chunk[n:], nil
	}
	if len(s.begun) == 0 && len(chunk) >= HeaderLength {
		if length := lengthOf(chunk); length >= HeaderLength && length <= min(len(chunk), s.Limit) {
			return Piece{Bytes: chunk[:length], First: true, Whole: true}, chunk[length:], nil
		}
	}
	if chunk = s.fill(chunk, HeaderLength); len(s.begun) < HeaderLength {
		return Piece{}, nil, nil
	}
	length := lengthOf(s.begun)
	switch {
	case length < HeaderLength:
		return Piece{}, nil, ErrLength
	case length > s.Limit:
		s.remaining = length - HeaderLength
	default:
		if chunk = s.fill(chunk, length); len(s.begun) < length {
			return Piece{}, nil, nil
		}
	}
	piece, s.begun = Piece{Bytes: s.begun, First: true, Whole: s.remaining == 0}, nil
	return piece, chunk, nil
}

func (s *Splitter) fill(chunk []byte, length int) (rest []byte) {
	n := min(max(length-len(s.begun), 0), len(chunk))
	s.begun = append(s.begun, chunk[:n]...)
	return chunk[n:]
}

func lengthOf(header []byte) int { return 1 + int(int32(binary.BigEndian.Uint32(header[1:]))) }

// Append adds a message to a stream. Its body is the parts, end to end.
func Append(stream []byte, kind byte, parts ...[]byte) []byte {
	start := len(stream)
	stream = append(stream, kind, 0, 0, 0, 0)
	for _, part := range parts {
		stream = append(stream, part...)
	}
	binary.BigEndian.PutUint32(stream[start+1:], uint32(len(stream)-start-1))
	return stream
}
