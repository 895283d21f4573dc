package accesslog

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// serverMessage matches what a server writes between its requests, when both go to one stream.
var serverMessage = regexp.MustCompile(`\[(\w*:)?(emerg|alert|crit(ical)?|error|warn(ing)?|notice|info|debug)\]|` +
	`(^|\s)[IWEF]\d{4} \d\d:|\blevel=\w|"level": ?"|Z\s+(info|warn|error|INF|WRN|ERR)\s|entrypoint|\.sh: info:|AH\d{5}:|^==> .* <==$`)

var jsonArray = regexp.MustCompile(`^\[\s*(\{|$)`)

// otherFormats are logs that cannot be imported, each with a line that gives it away.
var otherFormats = []struct {
	name string
	line *regexp.Regexp
}{
	{"a W3C extended log, as IIS and CloudFront write", regexp.MustCompile(`^#(Fields|Software|Version):|^\d{4}-\d\d-\d\d\s\d\d:\d\d:\d\d\s.*\s(GET|POST)\s`)},
	{"a JSON array, which `jq -c '.[]'` turns into lines", jsonArray},
	{"HAProxy's log", regexp.MustCompile(`\] \S+ \S+/\S+ -?\d+/-?\d+/|haproxy\[\d+\]`)},
	{"PostgreSQL's log", regexp.MustCompile(`\s(LOG|STATEMENT|FATAL):  `)},
	{"Heroku's router log", regexp.MustCompile(`\bat=\w+ .*method=\w+ path=`)},
	{"a Rails log", regexp.MustCompile(`Started [A-Z]+ "/`)},
	{"a server's error log", regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[\w+\]|^\[\w{3} \w{3} \d\d [\d:. ]+\] \[`)},
	{"a custom format without a [time] before the request and a status after it", regexp.MustCompile(`\b(GET|POST|PUT|HEAD) /\S* HTTP/\d.* \d{3}\b`)},
	{"a log of another kind", regexp.MustCompile(`^[^"{#]{0,80}\d\d:\d\d:\d\d`)},
}

// likelyFormat names the format of a line that is no request, or returns "".
func likelyFormat(line string) string {
	if strings.HasPrefix(line, "{") && gjson.Valid(line) {
		return "JSON lines without a method, a path and a status under known names"
	}
	for _, format := range otherFormats {
		if format.line.MatchString(line[:min(len(line), 1024)]) {
			return format.name
		}
	}
	return ""
}

// A curl command or a HAR file may have lines that look like a log's.
var curlOrHAR = regexp.MustCompile(`(?m)^\W*(\S*[/\\])?curl(\.exe)?\s|\A\{\s*"log"\s*:\s*\{`)

// Recognises reports whether a file that starts so is a log, be it one that Read refuses.
func Recognises(start []byte) bool {
	if curlOrHAR.Match(start) {
		return false
	}
	var p parser
	lines := strings.FieldsFunc(string(start), func(r rune) bool { return r == '\n' || r == '\r' })
	others := 0
	for _, line := range lines {
		if _, ok := p.parse(line); ok {
			return true
		}
		if likelyFormat(line) != "" {
			others++
		}
	}
	// One line of JSON is a document, not a log.
	return jsonArray.Match(start) || 2*others > len(lines) && (others > 1 || start[0] != '{')
}
