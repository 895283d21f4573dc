package wire

import (
	"bytes"
	"encoding/binary"
)

// The types of message that a client sends.
const (
	Query        = 'Q'
	Parse        = 'P'
	Bind         = 'B'
	Describe     = 'D'
	Execute      = 'E'
	Close        = 'C'
	Sync         = 'S'
	Flush        = 'H'
	FunctionCall = 'F'
	CopyData     = 'd'
	CopyDone     = 'c'
	CopyFail     = 'f'
	Password     = 'p'
	Terminate    = 'X'
)

// The types of message that a server sends, of those that the tap reads.
const (
	Authentication     = 'R'
	NegotiateVersion   = 'v'
	ParseComplete      = '1'
	BindComplete       = '2'
	CloseComplete      = '3'
	RowDescription     = 'T'
	NoData             = 'n'
	DataRow            = 'D'
	CommandComplete    = 'C'
	EmptyQueryResponse = 'I'
	PortalSuspended    = 's'
	CopyInResponse     = 'G'
	ErrorResponse      = 'E'
	ReadyForQuery      = 'Z'
	NoticeResponse     = 'N'
	Notification       = 'A'
	ParameterStatus    = 'S'
)

// The codes that start an Authentication message.
const (
	AuthOK        = 0
	AuthSASL      = 10
	AuthSASLFinal = 12
)

// String splits off a zero-terminated string. One that was cut runs to the end.
func String(body []byte) (text, rest []byte) {
	text, rest, _ = bytes.Cut(body, []byte{0})
	return text, rest
}

// AuthCode returns the code of an Authentication message.
func AuthCode(body []byte) uint32 {
	if len(body) < 4 {
		return AuthOK
	}
	return binary.BigEndian.Uint32(body)
}

// SQLState returns the code of an ErrorResponse, or "" if it has no valid one.
func SQLState(body []byte) string {
	for len(body) > 0 {
		var field []byte
		field, body = String(body)
		if len(field) == 6 && field[0] == 'C' && !bytes.ContainsFunc(field, notInCode) {
			return string(field[1:])
		}
	}
	return ""
}

// IsFatal reports whether an ErrorResponse ends the connection.
func IsFatal(body []byte) bool {
	for field := range bytes.SplitSeq(body, []byte{0}) {
		if string(field) == "VFATAL" || string(field) == "VPANIC" || string(field) == "SFATAL" {
			return true
		}
	}
	return false
}

func notInCode(r rune) bool { return (r < '0' || r > '9') && (r < 'A' || r > 'Z') }

// Parameter finds $n in what follows the two names of a Bind message. A NULL
// is an empty value. ok is false if the message is too short to hold it.
func Parameter(body []byte, n int) (value []byte, isBinary, ok bool) {
	if len(body) < 2 || n < 1 {
		return nil, false, false
	}
	formats := int(binary.BigEndian.Uint16(body))
	values := 2 + 2*formats
	if len(body) < values+2 || n > int(binary.BigEndian.Uint16(body[values:])) {
		return nil, false, false
	}
	if formats > 0 { // a single format applies to every parameter
		isBinary = binary.BigEndian.Uint16(body[2*min(n, formats):]) != 0
	}
	body = body[values+2:]
	for ; n > 0; n-- {
		if len(body) < 4 {
			return nil, false, false
		}
		length := max(int(int32(binary.BigEndian.Uint32(body))), 0)
		if length > len(body)-4 {
			return nil, false, false
		}
		value, body = body[4:4+length], body[4+length:]
	}
	return value, isBinary, true
}

// ResultFormats finds the formats that are asked for in what follows the two
// names of a Bind message. ok is false if the message is too short.
func ResultFormats(body []byte) (formats []byte, ok bool) {
	if len(body) < 2 {
		return nil, false
	}
	at := 2 + 2*int(binary.BigEndian.Uint16(body))
	if len(body) < at+2 {
		return nil, false
	}
	values := binary.BigEndian.Uint16(body[at:])
	for body = body[at+2:]; values > 0; values-- {
		if len(body) < 4 {
			return nil, false
		}
		length := max(int(int32(binary.BigEndian.Uint32(body))), 0)
		if length > len(body)-4 {
			return nil, false
		}
		body = body[4+length:]
	}
	return body, len(body) >= 2
}

// RowLimit reads what follows the portal's name in an Execute message. 0 is none.
func RowLimit(body []byte) int {
	if len(body) < 4 {
		return 0
	}
	return max(int(int32(binary.BigEndian.Uint32(body))), 0)
}

// StartUpParameter returns a value of a start-up packet, or "" if it has none.
func StartUpParameter(packet []byte, name string) (value string) {
	const lengthAndVersion = 8
	for rest := packet[min(lengthAndVersion, len(packet)):]; len(rest) > 0 && rest[0] != 0; {
		var key, text []byte
		key, rest = String(rest)
		if text, rest = String(rest); string(key) == name {
			value = string(text) // the server too takes the last
		}
	}
	return value
}

// BooleanRowLength is how much of a DataRow IsTrue needs.
const BooleanRowLength = 7

// IsTrue reports whether a DataRow starts with a true boolean, in text or binary.
func IsTrue(body []byte) bool {
	return len(body) >= BooleanRowLength && (body[6] == 't' || body[6] == 1)
}
