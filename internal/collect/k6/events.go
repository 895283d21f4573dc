package k6

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chokepoint/chokepoint/internal/record"
)

const maxLine = 16 << 20

// The metrics that are read.
const (
	metricRequest   = "http_req_duration"
	metricBlocked   = "http_req_blocked"
	metricIteration = "iteration_duration"
	metricDropped   = "dropped_iterations"
	metricUsers     = "vus"
)

// event is one point of a metric. Its times count from the recording's start.
type event struct {
	metric string
	// start is before end only for a request or an iteration.
	start, end time.Duration
	value      float64
	// fixture is set in setup and teardown, which are not part of the load.
	fixture bool

	// These describe a request. failure is empty for a success.
	method, name, url string
	status            int
	failure           string
}

// readEvents streams a file, gzipped or not. Events come roughly, not strictly,
// in order. A file that k6 was still writing may end anywhere.
func readEvents(path string, origin time.Time, each func(event)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("there is no such file; have k6 write it with --out json=FILE")
	}
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if text, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}

	// A request is held back until the wait for its connection, which k6 writes
	// next and leaves out of the duration, has been added.
	var request *event
	flush := func() {
		if request != nil {
			each(*request)
			request = nil
		}
	}
	// PowerShell saves what passes through it with a byte order mark, or as UTF-16.
	lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLine)
	number, badLine := 0, 0
	for lines.Scan() {
		if number++; len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if badLine != 0 {
			return notK6(badLine)
		}
		e, ok := parseEvent(lines.Bytes(), origin)
		switch {
		case !ok:
			badLine = number
		case e.metric == metricBlocked:
			if request != nil && request.end == e.end {
				request.start -= e.end - e.start
			}
			flush()
		case e.metric == metricRequest:
			flush()
			request = new(e)
		case e.metric != "":
			each(e)
		}
	}
	flush()
	if err := lines.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if badLine == 1 {
		return notK6(badLine)
	}
	return nil
}

func notK6(line int) error {
	return fmt.Errorf("line %d is not what k6 writes with --out json=FILE (a summary or CSV has too little detail)", line)
}

// parseEvent returns an event with no metric for a line that is of no use.
func parseEvent(line []byte, origin time.Time) (event, bool) {
	metric := gjson.GetBytes(line, "metric")
	switch metric.Str {
	case metricRequest, metricBlocked, metricIteration, metricDropped, metricUsers:
	default:
		return event{}, metric.Type == gjson.String
	}
	if !gjson.ValidBytes(line) {
		return event{}, false
	}
	if gjson.GetBytes(line, "type").Str != "Point" {
		return event{}, true
	}
	data := gjson.GetBytes(line, "data")
	at, err := time.Parse(time.RFC3339Nano, data.Get("time").Str)
	value := data.Get("value")
	const maxValue = 1e9 // in milliseconds, over eleven days
	if err != nil || value.Type != gjson.Number || value.Num > maxValue {
		return event{}, false
	}
	e := event{metric: metric.Str, end: at.Sub(origin), value: max(value.Num, 0)}
	e.start = e.end
	if e.metric != metricDropped && e.metric != metricUsers {
		e.start -= time.Duration(e.value * float64(time.Millisecond))
	}
	if e.metric == metricRequest || e.metric == metricIteration {
		e.readTags(data.Get("tags"))
	}
	return e, true
}

func (e *event) readTags(tags gjson.Result) {
	var expected, status string
	var code int64
	tags.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "group":
			e.fixture = isFixture(value.Str)
		case "method":
			e.method = value.Str
		case "name":
			e.name = value.Str
		case "url":
			e.url = value.Str
		case "status":
			status = value.String()
		case "expected_response":
			expected = value.String()
		case "error_code":
			code = value.Int()
		}
		return true
	})
	e.status, _ = strconv.Atoi(status) // 0 when there was no reply
	// A script may have switched these tags off, and then nothing says that a request failed.
	switch {
	case expected == "true", expected == "" && (status == "" || e.status >= 200 && e.status < 400):
	case e.status != 0:
		e.failure = status
	default:
		e.failure = failureOf(code)
	}
}

// failureOf names one of k6's error codes for a request that got no reply.
func failureOf(code int64) string {
	switch {
	case code == 0 || code == 1050 || code == 1211:
		return record.ErrorTimeout
	case code == 1212:
		return record.ErrorRefused
	case code == 1220 || code == 1201:
		return record.ErrorReset
	case code/100 == 11:
		return record.ErrorDNS
	case code/100 == 13:
		return record.ErrorTLS
	}
	return record.ErrorNetwork
}
