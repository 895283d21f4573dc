package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

type transcript []string

// Keep asks for a different amount of each type, Skip among them.
func (*transcript) Keep(kind byte) int { return int(kind%8) - 1 }

func (t *transcript) Message(kind byte, body []byte, cut bool) {
	*t = append(*t, fmt.Sprintf("%c %q %v", kind, body, cut))
}

// frameWhole is the plain way to frame a stream that is all in memory.
func frameWhole(stream []byte) (t transcript, err error) {
	for len(stream) >= HeaderLength {
		length := int(int32(binary.BigEndian.Uint32(stream[1:])))
		if length < 4 {
			return t, ErrLength
		}
		if length >= len(stream) {
			break
		}
		if body, keep := stream[HeaderLength:length+1], t.Keep(stream[0]); keep != Skip {
			t.Message(stream[0], body[:min(keep, len(body))], keep < len(body))
		}
		stream = stream[length+1:]
	}
	return t, nil
}

func FuzzChunksOfAnySizeFrameAlike(f *testing.F) {
	for size := range uint8(12) {
		f.Add([]byte("S\x00\x00\x00\x04E\x00\x00\x00\x0cabcdefghP\x00\x00\x00\x06abG\x00\x00\x00\x06abQ\x7f\xff\xff\xffab"), size)
	}
	f.Add([]byte("S\x00\x00\x00\x04Q\x00\x00\x00\x03"), uint8(2))
	f.Add([]byte("Q\xff\xff\xff\xff"), uint8(9))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		var framer Framer
		var got transcript
		var err error
		for chunk := range slices.Chunk(stream, int(size)+1) {
			if err = framer.Feed(chunk, &got); err != nil {
				break
			}
		}
		if want, wantErr := frameWhole(stream); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
			t.Errorf("got %v, %v\nwant %v, %v", got, err, want, wantErr)
		}
	})
}

func TestParameter(t *testing.T) {
	bind := pgproto3.Bind{ParameterFormatCodes: []int16{0, 0, 1}, Parameters: [][]byte{[]byte("a"), nil, []byte("bc")}}
	message, err := bind.Encode(nil)
	if err != nil {
		t.Fatal(err)
	}
	body := message[HeaderLength+2 : len(message)-2] // between the names and the result formats
	for n, want := range []string{`"" false false`, `"a" false true`, `"" false true`, `"bc" true true`, `"" false false`} {
		value, isBinary, ok := Parameter(body, n)
		if got := fmt.Sprintf("%q %v %v", value, isBinary, ok); got != want {
			t.Errorf("$%d is %s, want %s", n, got, want)
		}
	}
	for end := range body {
		if _, _, ok := Parameter(body[:end], 3); ok {
			t.Errorf("found $3 in the first %d bytes", end)
		}
	}
}
