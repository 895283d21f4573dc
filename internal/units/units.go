// Package units owns how a figure is written for a reader: three significant
// digits, with its unit. It imports no other part of the tool.
package units

import (
	"math"
	"strconv"
	"strings"
)

// missing stands for a figure that is not a finite number.
const missing = "n/a"

// Number writes v to three significant digits, without trailing zeros: "8.4",
// "119", "12,300".
func Number(v float64) string {
	return trimZeros(Padded(v))
}

// Padded is Number with its trailing zeros kept, for a column: "8.40".
func Padded(v float64) string {
	return significant(v, 3)
}

// Integer writes an exact count: "12,345".
func Integer(n int64) string {
	return group(strconv.FormatInt(n, 10))
}

// Millis writes a time given in milliseconds: "0.42 ms", "119 ms", "1.90 s".
func Millis(ms float64) string {
	switch {
	case !finite(ms):
		return missing
	case math.Abs(round(ms, 3)) >= 1000:
		return Padded(ms/1000) + " s"
	}
	return Number(ms) + " ms"
}

// Percent writes a share, where 1 is the whole, to two significant digits:
// "0.2%", "46%", "140%". Nearly all is never rounded to "100%", nor nearly
// none to "0%", since those two say something that the figure does not.
func Percent(share float64) string {
	p := share * 100
	switch size := math.Abs(p); {
	case !finite(p):
		return missing
	case p > 0 && p < 0.01:
		return "<0.01%"
	case size >= 99.5 && size < 99.9999:
		return strconv.FormatFloat(math.Trunc(p*10+1e-9)/10, 'f', 1, 64) + "%"
	case size >= 99.9999:
		return Number(p) + "%"
	}
	return trimZeros(significant(p, 2)) + "%"
}

// Change writes a relative change with its sign: 0.09 is "+9%".
func Change(change float64) string {
	switch {
	case !finite(change):
		return missing
	case math.Abs(change) < 0.0005:
		return "0%"
	case change < 0:
		return "-" + Percent(-change)
	}
	return "+" + Percent(change)
}

// Bytes writes a size in decimal units: "512 B", "1.5 MB".
func Bytes(n float64) string {
	if !finite(n) {
		return missing
	}
	names := []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for len(names) > 1 && math.Abs(round(n, 3)) >= 1000 {
		n, names = n/1000, names[1:]
	}
	return Number(n) + " " + names[0]
}

// Count writes n things: "1 connection", "2.5 queries". A whole n is exact.
func Count(n float64, singular string) string {
	figure := Number(n)
	if n == math.Trunc(n) && math.Abs(n) < 1e15 {
		figure = Integer(int64(n))
	}
	if figure == "1" {
		return "1 " + singular
	}
	return figure + " " + plural(singular)
}

func plural(noun string) string {
	if stem, ok := strings.CutSuffix(noun, "y"); ok && stem != "" && !strings.ContainsAny(stem[len(stem)-1:], "aeiou") {
		return stem + "ies"
	}
	for _, ending := range []string{"s", "x", "ch", "sh"} {
		if strings.HasSuffix(noun, ending) {
			return noun + "es"
		}
	}
	return noun + "s"
}

func significant(v float64, digits int) string {
	if !finite(v) {
		return missing
	}
	// Anything smaller is the residue of a subtraction, not a measurement.
	if math.Abs(v) < 1e-9 {
		return "0"
	}
	v = round(v, digits)
	magnitude := int(math.Floor(math.Log10(math.Abs(v)) + 1e-9))
	return group(strconv.FormatFloat(v, 'f', max(digits-1-magnitude, 0), 64))
}

// round goes through decimal text, which avoids the error of scaling by a power of ten.
func round(v float64, digits int) float64 {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	if err != nil {
		return v
	}
	return rounded
}

func group(figure string) string {
	end := strings.IndexByte(figure+".", '.')
	start := len(figure) - len(strings.TrimPrefix(figure, "-"))
	for at := end - 3; at > start; at -= 3 {
		figure = figure[:at] + "," + figure[at:]
	}
	return figure
}

func trimZeros(figure string) string {
	if !strings.Contains(figure, ".") {
		return figure
	}
	return strings.TrimSuffix(strings.TrimRight(figure, "0"), ".")
}

func finite(v float64) bool {
	return !math.IsNaN(v) && !math.IsInf(v, 0)
}
