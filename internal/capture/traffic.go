package capture

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/capture/journey"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// request is what was sent, with nothing yet hidden.
type request struct {
	method  string
	origin  string // scheme://host[:port]
	path    string // from "/", with the query
	headers []scenario.Header
	body    []byte
	// basic is set if there was a user and a password, which are not kept.
	basic, insecure, http2 bool
	// Only a HAR file has these.
	span  journey.Span
	reply *journey.Reply
}

// traffic is what curl commands or a HAR file sent, in order.
type traffic struct {
	requests []request
	draft    *draft.Draft
}

func (t *traffic) warnf(format string, args ...any) { t.draft.Warnf(format, args...) }

// fill gives one request as a mix of one, and several as a flow in their order.
func (t *traffic) fill(options Options, browser *browser) error {
	if err := t.keepOneOrigin(options.Host); err != nil {
		return err
	}
	d := t.draft
	d.Origin = t.requests[0].origin
	for _, r := range t.requests {
		d.Insecure, d.HTTP2 = d.Insecure || r.insecure, d.HTTP2 || r.http2
		if r.basic {
			d.UseBasic()
		}
		d.Flow = append(d.Flow, draft.Request{Method: r.method, Path: r.path, Headers: r.headers, Body: r.body})
	}
	browser.replay(t, options.Anonymizer == nil)
	if len(d.Flow) == 1 {
		d.Requests, d.Flow = d.Flow, nil
	}
	return nil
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
			t.warnf("skipped %s to %s; choose that host with --host", draft.Plural(counts[origin], "request"), origin)
		}
	}
	t.requests = slices.DeleteFunc(t.requests, func(r request) bool { return r.origin != origins[chosen] })
	return nil
}
