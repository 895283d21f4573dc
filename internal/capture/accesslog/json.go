package accesslog

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonFields gathers a line's values, whatever its server calls them.
type jsonFields struct {
	method, request, host, agent, status, time string
	// target has the query, while path may have lost it to query.
	target, path, query string
	// wrapped is a whole line within one of Docker's or a log shipper's.
	wrapped string
}

func (p *parser) parseJSON(text string) (e entry, ok bool) {
	if !gjson.Valid(text) {
		return e, false
	}
	var f jsonFields
	f.gather(gjson.Parse(text), true)
	e = entry{method: strings.ToUpper(strings.TrimSpace(f.method)), target: cmp.Or(f.target, f.path), host: f.host, agent: f.agent}
	if e.status, ok = parseStatus(f.status); !ok {
		return p.parse(strings.TrimSpace(f.wrapped))
	}
	e.second = p.secondOf(f.time)
	switch {
	case f.target == "" && e.setRequest(f.request):
	case e.target == "" || !isMethod(e.method):
		// nginx leaves these empty for junk, and Envoy for plain TCP.
		e.method = ""
		return e, e.status == 0 || e.status >= 400 || f.request != ""
	case f.query != "" && f.query != "-" && !strings.Contains(e.target, "?"):
		e.target += "?" + strings.TrimPrefix(f.query, "?")
	}
	return e, true
}

// gather knows the names of Caddy, Traefik, Istio, Envoy Gateway and Contour, and nginx's variables.
func (f *jsonFields) gather(object gjson.Result, top bool) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "method", "request_method", "RequestMethod", "http_method":
			f.method = value.Str
		case "request_uri", "RequestPath", "x-envoy-origin-path":
			f.target = value.Str
		case "path", "uri", "url", "request_path":
			f.path = value.Str
		case "args", "query", "query_string", "request_query":
			f.query = value.Str
		case "request":
			if f.request = value.Str; top && value.IsObject() {
				f.gather(value, false)
			}
		case "status", "DownstreamStatus", "response_code", "status_code", "response_status", "response":
			switch value.Type {
			case gjson.Number:
				f.status = strings.TrimSuffix(value.Raw, ".0")
			case gjson.String:
				f.status = value.Str
			}
		case "RequestHost", "authority", ":authority", "http_host", "vhost":
			f.host = value.Str
		case "host":
			f.host = cmp.Or(f.host, value.Str)
		case "user_agent", "user-agent", "http_user_agent", "request_User-Agent", "agent":
			f.agent = value.Str
		case "headers":
			f.agent = value.Get("User-Agent").Raw
		case "StartUTC", "start_time":
			f.time = value.Str
		case "ts", "time", "timestamp", "@timestamp", "time_local", "time_iso8601", "msec":
			f.time = cmp.Or(f.time, value.Str, value.Raw)
		case "log", "message", "MESSAGE":
			f.wrapped = value.Str
		}
		return true
	})
}
