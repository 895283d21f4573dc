// Package capture owns the turning of captured traffic, "Copy as cURL" commands
// and HAR files, into a scenario file. It sends nothing, runs no shell, and
// writes no credential from a header or a URL.
package capture

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

// The sizes past which input is refused.
const (
	maxHARMB    = 2048
	maxCurlMB   = 64
	maxRequests = 1_000_000
)

// Options says how to import.
type Options struct {
	// Anonymizer replaces personal data; nil keeps bodies byte for byte.
	Anonymizer *anonymize.Anonymizer
	// Host picks the requests to keep; empty means the host with the most.
	Host string
	// ReadFile reads the file of an argument such as -d @FILE; nil refuses those.
	ReadFile func(path string) ([]byte, error)
}

// Imported is a scenario with what the user should know about it.
type Imported struct {
	YAML     []byte
	Requests int
	// Variables are those that the scenario needs from the environment.
	Variables []Variable
	Warnings  []string
}

// Variable is an environment variable, with what belongs in it.
type Variable struct{ Name, Meaning string }

// request is what was sent, with nothing yet hidden.
type request struct {
	method  string
	origin  string // scheme://host[:port]
	path    string // from "/", with the query
	headers []scenario.Header
	body    []byte
	// basic is set if there was a user and a password, which are not kept.
	basic, insecure, http2 bool
}

// traffic is what a parser found.
type traffic struct {
	requests []request
	warnings []string
}

func (t *traffic) warnf(format string, args ...any) {
	const maxWarnings = 50
	if text := fmt.Sprintf(format, args...); len(t.warnings) < maxWarnings && !slices.Contains(t.warnings, text) {
		t.warnings = append(t.warnings, text)
	}
}

// Import reads curl commands or a HAR file, and tells which by the content.
func Import(source io.Reader, options Options) (*Imported, error) {
	text := textfile.NewReader(textfile.Limit(source, maxHARMB))
	start, _ := text.Peek(4096) // a failure comes again with the first read
	t := &traffic{}
	var err error
	switch start = bytes.TrimSpace(start); {
	case len(start) > 0 && start[0] == '{':
		err = t.readHAR(text)
	case textfile.IsBinary(start), bytes.HasPrefix(start, []byte("\x1f\x8b")):
		err = errors.New("this is not text: unpack a compressed file first")
	default:
		var commands []byte
		if commands, err = io.ReadAll(textfile.Limit(text, maxCurlMB)); err == nil {
			err = t.readCurl(string(textfile.Unfence(textfile.Decode(commands))), options.ReadFile)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := t.keepOneOrigin(options.Host); err != nil {
		return nil, err
	}
	return t.write(options.Anonymizer)
}

// add keeps a request, without the headers that belong to its connection.
func (t *traffic) add(r request) error {
	if len(t.requests) == maxRequests {
		return fmt.Errorf("more than the limit of %d requests: filter the capture before saving it", maxRequests)
	}
	if !scenario.IsMethod(r.method) {
		return fmt.Errorf("%.20q is not an HTTP method", r.method)
	}
	var kept []scenario.Header
	for _, h := range r.headers {
		switch strings.ToLower(h.Name) {
		case "content-length", "connection", "keep-alive", "proxy-connection", "proxy-authorization",
			"transfer-encoding", "te", "upgrade", "http2-settings", "expect", "authority":
		case "if-none-match", "if-modified-since":
			if r.method != "GET" {
				kept = append(kept, h)
				break
			}
			t.warnf("left out %s: the service would answer 304 and skip its work", h.Name)
		case "host":
			// A stale Host would route the load to the captured site's name.
			if !strings.EqualFold(h.Value, hostOf(r.origin)) {
				kept = append(kept, h)
			}
		default:
			if parsed, err := scenario.ParseHeader(h.Name + ":" + h.Value); err == nil && parsed.Name == h.Name {
				kept = append(kept, parsed)
			} else if !strings.HasPrefix(h.Name, ":") {
				t.warnf("left out the header %.40q, which HTTP does not allow", h.Name)
			}
		}
	}
	r.headers = kept
	t.requests = append(t.requests, r)
	return nil
}

// setURL never quotes the URL in an error, since it may hold a password.
func (r *request) setURL(address string) error {
	protocol, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "#")
	end := strings.IndexAny(rest+"/", "/?")
	parsed, err := url.Parse(protocol + "://" + rest[:end])
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("expected a URL that starts with http:// or https:// and a valid host")
	}
	r.origin = parsed.Scheme + "://" + strings.ToLower(parsed.Host)
	r.path = "/" + strings.TrimPrefix(rest[end:], "/")
	r.basic = r.basic || parsed.User != nil
	return nil
}

func hostOf(origin string) string {
	_, host, _ := strings.Cut(origin, "://")
	return host
}

func (r *request) header(name string) (string, bool) {
	for _, h := range r.headers {
		if strings.EqualFold(h.Name, name) {
			return h.Value, true
		}
	}
	return "", false
}

func (r *request) defaultHeader(name, value string) {
	if _, ok := r.header(name); !ok && value != "" {
		r.headers = append(r.headers, scenario.Header{Name: name, Value: value})
	}
}

// keepOneOrigin drops the other hosts' requests, since a scenario has one target.
func (t *traffic) keepOneOrigin(host string) error {
	counts := map[string]int{}
	var origins []string
	for _, r := range t.requests {
		if counts[r.origin]++; counts[r.origin] == 1 {
			origins = append(origins, r.origin)
		}
	}
	slices.SortStableFunc(origins, func(a, b string) int { return counts[b] - counts[a] })
	host = strings.ToLower(host)
	chosen := slices.IndexFunc(origins, func(origin string) bool {
		return host == "" || origin == host || strings.HasPrefix(hostOf(origin)+":", host+":")
	})
	if chosen < 0 {
		return fmt.Errorf("no request goes to %s; the capture has %s", host, strings.Join(origins, ", "))
	}
	for i, origin := range origins {
		if i != chosen {
			t.warnf("skipped %s to %s; choose that host with --host", plural(counts[origin], "request"), origin)
		}
	}
	t.requests = slices.DeleteFunc(t.requests, func(r request) bool { return r.origin != origins[chosen] })
	return nil
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
