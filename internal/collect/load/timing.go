package load

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
)

// These bound what a service can make the recording hold.
const (
	maxTimings         = 32
	maxTimingNameBytes = 64
	maxTimingMs        = float64(time.Hour / time.Millisecond)
)

// timing is one Server-Timing metric. Its name points into the reply.
type timing struct {
	name     []byte
	duration time.Duration
}

// appendTimings parses a Server-Timing header, such as
// `db;dur=53, cache;desc="a, b";dur=0.2`. It skips a metric with no duration,
// and adds up one that is repeated.
func appendTimings(list []timing, header []byte) []timing {
	for len(header) > 0 {
		var metric []byte
		metric, header = cutUnquoted(header, ',')
		name, params := cutUnquoted(metric, ';')
		duration, ok := durationOf(params)
		if !ok || !isMetricName(name) {
			continue
		}
		if i := slices.IndexFunc(list, func(t timing) bool { return bytes.Equal(t.name, name) }); i >= 0 {
			list[i].duration += duration
		} else if len(list) < maxTimings {
			list = append(list, timing{name, duration})
		}
	}
	return list
}

func durationOf(params []byte) (time.Duration, bool) {
	for len(params) > 0 {
		var param []byte
		param, params = cutUnquoted(params, ';')
		if key, value := cutUnquoted(param, '='); wire.Named(key, "dur") {
			ms, err := strconv.ParseFloat(string(bytes.Trim(value, `" `)), 64)
			return time.Duration(ms*float64(time.Millisecond) + 0.5), err == nil && ms >= 0 && ms <= maxTimingMs
		}
	}
	return 0, false
}

func isMetricName(name []byte) bool {
	return len(name) > 0 && len(name) <= maxTimingNameBytes &&
		!bytes.ContainsFunc(name, func(r rune) bool { return !httpguts.IsTokenRune(r) })
}

// cutUnquoted cuts text at the first separator outside double quotes, and
// trims what came before.
func cutUnquoted(text []byte, separator byte) (before, after []byte) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == separator && !quoted:
			return bytes.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return bytes.TrimSpace(text), nil
}
