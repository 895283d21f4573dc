package units

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFiguresReadAsExpected(t *testing.T) {
	for _, c := range [][2]string{
		{Number(0), "0"}, {Number(8.4), "8.4"}, {Number(100), "100"}, {Number(999.6), "1,000"},
		{Number(12345), "12,300"}, {Number(-1234567), "-1,230,000"}, {Number(0.004217), "0.00422"},
		{Number(math.NaN()), "n/a"}, {Padded(8.4), "8.40"}, {Padded(9.999), "10.0"},
		{Integer(-123456), "-123,456"}, {Integer(999), "999"},
		{Millis(0.42), "0.42 ms"}, {Millis(119.2), "119 ms"}, {Millis(999.7), "1.00 s"},
		{Millis(1900), "1.90 s"}, {Millis(math.Inf(1)), "n/a"},
		{Percent(0), "0%"}, {Percent(0.002), "0.2%"}, {Percent(0.06), "6%"}, {Percent(0.456), "46%"},
		{Percent(0.99996), "99.9%"}, {Percent(1), "100%"}, {Percent(1.4), "140%"}, {Percent(1e-7), "<0.01%"},
		{Change(0.09), "+9%"}, {Change(-0.25), "-25%"}, {Change(0), "0%"},
		{Bytes(512), "512 B"}, {Bytes(999_999), "1 MB"}, {Bytes(1.5e9), "1.5 GB"},
		{Count(1, "connection"), "1 connection"}, {Count(1.001, "core"), "1 core"},
		{Count(1234, "key"), "1,234 keys"}, {Count(2.5, "query"), "2.5 queries"}, {Count(0, "process"), "0 processes"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestNumberStaysWithinHalfAPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Float64Range(1e-6, 1e12).Draw(t, "v")
		got, err := strconv.ParseFloat(strings.ReplaceAll(Number(v), ",", ""), 64)
		if err != nil || math.Abs(got-v) > v*0.00501 {
			t.Fatalf("Number(%v) = %q", v, Number(v))
		}
	})
}
