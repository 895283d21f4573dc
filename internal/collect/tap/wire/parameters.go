package wire

import "encoding/binary"

// counted splits off a count, and that many items of a size. ok is false if the
// message is too short to hold them.
func counted(body []byte, size int) (items, rest []byte, ok bool) {
	if len(body) < 2 {
		return nil, nil, false
	}
	end := 2 + size*int(binary.BigEndian.Uint16(body))
	if len(body) < end {
		return nil, nil, false
	}
	return body[2:end], body[end:], true
}

// ParameterTypes reads the OIDs that follow the text of a Parse message.
func ParameterTypes(body []byte) (oids []uint32) {
	for items, _, _ := counted(body, 4); len(items) > 0; items = items[4:] {
		oids = append(oids, binary.BigEndian.Uint32(items))
	}
	return oids
}

// Parameters reads what follows the two names of a Bind message. The values are
// parts of body, and nil for NULL. There are none if the message is too short.
func Parameters(body []byte) (values [][]byte, formats []int16) {
	items, body, ok := counted(body, 2)
	if !ok || len(body) < 2 {
		return nil, nil
	}
	for ; len(items) > 0; items = items[2:] {
		formats = append(formats, int16(binary.BigEndian.Uint16(items)))
	}
	count, body := binary.BigEndian.Uint16(body), body[2:]
	for range count {
		if len(body) < 4 {
			return nil, nil
		}
		length := int(int32(binary.BigEndian.Uint32(body)))
		if body = body[4:]; length > len(body) {
			return nil, nil
		}
		var value []byte
		if length >= 0 {
			value, body = body[:length], body[length:]
		}
		values = append(values, value)
	}
	return values, formats
}
