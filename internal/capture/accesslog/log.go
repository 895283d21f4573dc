package accesslog

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

const (
	maxLineBytes = 1 << 20
	maxHosts     = 1000
	// giveUpLines without one request are enough to refuse a file.
	giveUpLines = 100_000
	// AllHosts is the Options.Host that joins the requests to every host.
	AllHosts = "*"
)

// Options says how to import.
type Options struct {
	// Host picks the requests to keep; empty means the host with the most.
	Host string
	// Anonymizer says which words and values may be written; nil has the default rules.
	Anonymizer *anonymize.Anonymizer
	// Keys, if it is set, gets a CSV file with real values of all keys, which
	// the scenario reads from KeysPath.
	Keys     io.Writer
	KeysPath string
}

// Log sums up the lines of one or more files.
type Log struct {
	options  Options
	hosts    map[string]*host
	tally    *tally
	rates    rates
	skipped  [reasons]int64
	warnings []string
	scratch  []byte
}

// host counts the requests to one name, which is empty if the log has none.
type host struct {
	name                  string
	requests, notModified int64
	first, last           int64 // Unix times
	peak                  peak
}

// New returns a Log that has read nothing.
func New(options Options) *Log {
	if options.Anonymizer == nil {
		options.Anonymizer = anonymize.New(anonymize.Options{})
	}
	if options.Host != "" && options.Host != AllHosts {
		_, name, _ := strings.Cut(options.Host, "://")
		options.Host = hostName(cmp.Or(name, options.Host))
	}
	return &Log{options: options, hosts: map[string]*host{}, tally: newTally(), rates: rates{}}
}

// lineCounts says how a file was understood. No line is ever quoted, since it may hold anything.
type lineCounts struct {
	requests, messages, unreadable, firstUnreadable int64
	likelyFormat                                    string
}

// Read adds a file, and refuses one that is mostly not an access log.
func (l *Log) Read(name string, text io.Reader) error {
	var p parser
	var counts lineCounts
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	lines.Split(new(splitter).split)
	for number := int64(1); lines.Scan() && (counts.requests > 0 || number <= giveUpLines); number++ {
		line := strings.TrimSpace(lines.Text())
		if e, ok := p.parse(line); ok {
			counts.requests++
			l.add(e)
		} else if line != "" {
			counts.addOther(number, line)
		}
	}
	switch err := lines.Err(); {
	case err != nil:
		return err
	case counts.requests == 0 || counts.unreadable > counts.requests:
		return counts.refusal()
	case counts.unreadable > 0:
		l.warnings = append(l.warnings, strings.TrimPrefix(fmt.Sprintf("%s: %s could not be read, the first at line %d",
			name, draft.Plural(counts.unreadable, "line"), counts.firstUnreadable), ": "))
	}
	if counts.messages > 0 {
		l.warnings = append(l.warnings, strings.TrimPrefix(fmt.Sprintf("%s: passed over %s of the server's own messages",
			name, draft.Plural(counts.messages, "line")), ": "))
	}
	return nil
}

func (c *lineCounts) addOther(number int64, line string) {
	isMessage := serverMessage.MatchString(line[:min(len(line), 160)])
	if isMessage {
		c.messages++
	} else if c.unreadable++; c.unreadable == 1 {
		c.firstUnreadable, c.likelyFormat = number, ""
	}
	if c.likelyFormat == "" && (!isMessage || c.unreadable == 0) && max(c.unreadable, c.messages) <= 100 {
		c.likelyFormat = likelyFormat(line)
	}
}

func (c *lineCounts) refusal() error {
	what := "no line is a request"
	if c.requests > 0 {
		what = fmt.Sprintf("%d of %d lines cannot be read, the first at line %d", c.unreadable, c.unreadable+c.requests+c.messages, c.firstUnreadable)
	}
	if c.likelyFormat != "" {
		what += "; it looks like " + c.likelyFormat
	}
	return fmt.Errorf("%s. Give an access log in the combined format, AWS ALB's, or the JSON lines of Caddy, Traefik, Envoy or nginx", what)
}

// splitter ends a line at \n, \r\n or \r, and gives only the start of an overlong one.
type splitter struct{ overlong bool }

func (s *splitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 && !atEOF && len(data) < maxLineBytes || len(data) == 0 {
		return 0, nil, nil
	}
	advance = end + 1
	if end < 0 {
		end, advance = len(data), len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && len(bytes.TrimLeft(data[cr:end], "\r")) > 0 {
		end, advance = cr, cr+1
	}
	isRest := s.overlong
	if s.overlong = end == maxLineBytes; isRest {
		// A nil line would end the scan at the end of the file, before the lines that follow.
		more, line, err := s.split(data[advance:], atEOF)
		return advance + more, line, err
	}
	return advance, data[:end], nil
}

func (l *Log) add(e entry) {
	if why := reasonToSkip(e); why != notSkipped {
		l.skipped[why]++
		return
	}
	h := l.hostOf(e.host)
	if h == nil {
		l.skipped[otherHost]++
		return
	}
	h.requests++
	if e.status == 304 {
		h.notModified++
	}
	if e.second > 0 {
		h.first, h.last = min(cmp.Or(h.first, e.second), e.second), max(h.last, e.second)
		l.rates.add(h, e.second)
	}
	l.scratch = append(append(l.scratch[:0], h.name...), ' ')
	l.scratch = appendTarget(append(append(l.scratch, e.method...), ' '), e.target)
	l.tally.add(h, l.scratch)
}

var hostShape = regexp.MustCompile(`^[\w.:-]{0,253}$`)

// hostOf returns nil for a name that is none, or one too many.
func (l *Log) hostOf(logged string) *host {
	name := ""
	if l.options.Host != AllHosts && logged != "-" && logged != "" {
		name = hostName(logged)
	}
	if known := l.hosts[name]; known != nil {
		return known
	}
	if (len(l.hosts) < maxHosts || name == l.options.Host) && hostShape.MatchString(name) {
		name = strings.Clone(name)
		l.hosts[name] = &host{name: name}
	}
	return l.hosts[name]
}

func hostName(hostAndPort string) string {
	return strings.ToLower((&url.URL{Host: strings.TrimSuffix(hostAndPort, "/")}).Hostname())
}

// appendTarget leaves out what makes equal requests differ: sessions in the
// path, and the parameters of trackers and against caches.
func appendTarget(out []byte, target string) []byte {
	target, _, _ = strings.Cut(target, "#")
	location, query, _ := strings.Cut(target, "?")
	location, _, _ = strings.Cut(location, ";jsessionid=")
	out = append(out, location...)
	separator := byte('?')
	for pair := range strings.SplitSeq(query, "&") {
		switch name, _, _ := strings.Cut(pair, "="); {
		case name == "", name == "_", name == "fbclid", name == "gclid", name == "msclkid", strings.HasPrefix(name, "utm_"):
		default:
			out, separator = append(append(out, separator), pair...), '&'
		}
	}
	return out
}
