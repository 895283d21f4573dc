package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASplitterGivesTheSameMessagesHoweverTheStreamIsCut(t *testing.T) {
	const limit = 40
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var want, got [][]byte
		for i := range 10 {
			want = append(want, Append(nil, DataRow, bytes.Repeat([]byte{byte(i)}, random.IntN(2*limit))))
		}
		s := Splitter{Limit: limit}
		for chunk := range slices.Chunk(slices.Concat(want...), 1+random.IntN(3*limit)) {
			for len(chunk) > 0 {
				piece, rest, err := s.Next(chunk)
				if err != nil {
					t.Fatal(err)
				}
				if chunk = rest; piece.First {
					if length := len(want[len(got)]); piece.Whole != (length <= limit) || piece.Whole && len(piece.Bytes) != length {
						t.Fatalf("a message of %d bytes began with %+v", length, piece)
					}
					got = append(got, nil)
				}
				if len(piece.Bytes) > 0 {
					got[len(got)-1] = append(got[len(got)-1], piece.Bytes...)
				}
			}
		}
		if !slices.EqualFunc(got, want, bytes.Equal) || s.Partial() {
			t.Fatalf("want %v; got %v", want, got)
		}
	}
}

func TestASplitterRefusesAnImpossibleLength(t *testing.T) {
	for _, header := range []string{"Q\x00\x00\x00\x03", "Q\xff\xff\xff\xff"} {
		if _, _, err := (&Splitter{Limit: 100}).Next([]byte(header)); !errors.Is(err, ErrLength) {
			t.Errorf("%q gave %v", header, err)
		}
	}
}
