package accesslog

import (
	"strconv"
	"strings"
	"time"
)

// entry is what one line says of a request. Junk that a server logged in the
// place of a request, such as a TLS handshake, has no method.
type entry struct {
	method, target, host string
	// agent holds the user agent, perhaps among other fields.
	agent string
	// status is 0 if nothing was answered, and second is 0 if the line has no time.
	status int
	second int64
}

// parser reads lines of any known format, so that one file may mix them.
type parser struct {
	// Parsing a time takes longer than the rest of a line, and neighbours share theirs.
	lastTime   string
	lastSecond int64
}

// parse skips whatever kubectl, Docker or syslog put before the server's own text.
func (p *parser) parse(line string) (e entry, ok bool) {
	quote := strings.IndexByte(line, '"')
	if quote < 0 {
		return e, false
	}
	if before := strings.TrimRight(line[:quote], " "); strings.HasSuffix(before, "{") {
		e, ok = p.parseJSON(line[len(before)-1:])
	} else {
		e, ok = p.parseText(line)
	}
	// ALB and forward proxies log a whole URL.
	if !strings.HasPrefix(e.target, "/") {
		if _, rest, found := strings.Cut(e.target, "://"); found {
			end := strings.IndexAny(rest+"/", "/?")
			e.host, e.target = rest[strings.LastIndexByte(rest[:end], '@')+1:end], "/"+strings.TrimPrefix(rest[end:], "/")
		}
	}
	return e, ok
}

// parseText reads the formats that have the request line in quotes.
func (p *parser) parseText(line string) (entry, bool) {
	var junk entry
	isJunk := false
	// A format may quote a host or a forwarded address before the request.
	for at, tries := 0, 0; tries < 4; tries++ {
		start, end, found := nextQuoted(line, at)
		if !found {
			break
		}
		at = end + 1
		before, after := strings.TrimRight(line[:start-1], " \t"), line[at:]
		e, ok := p.aroundCommon(before, after)
		if !ok {
			e, ok = p.aroundBalancer(before, after)
		}
		if ok && e.setRequest(line[start:end]) {
			return e, true
		} else if ok {
			junk, isJunk = e, true
		}
	}
	return junk, isJunk
}

// nextQuoted finds the next text in quotes. Apache escapes a quote in it with a backslash.
func nextQuoted(line string, from int) (start, end int, found bool) {
	start = from + strings.IndexByte(line[from:], '"') + 1
	for end = start; start > from && end < len(line); end++ {
		switch line[end] {
		case '\\':
			end++
		case '"':
			return start, end, true
		}
	}
	return 0, 0, false
}

// setRequest reads "GET /path HTTP/1.1".
func (e *entry) setRequest(request string) bool {
	method, target, _ := strings.Cut(request, " ")
	if protocol := strings.LastIndex(target, " HTTP/"); protocol >= 0 {
		target = target[:protocol]
	}
	if !isMethod(method) || target == "" {
		return false
	}
	// Both nginx and Apache write a byte as \xC3.
	e.method, e.target = method, strings.ReplaceAll(strings.ReplaceAll(target, `\x`, "%"), `\"`, "%22")
	return true
}

func isMethod(text string) bool {
	return len(text) >= 3 && len(text) <= 12 && !strings.ContainsFunc(text, func(r rune) bool { return r < 'A' || r > 'Z' })
}

// aroundCommon reads `[HOST] CLIENT IDENT USER [TIME] "…" STATUS …`, and Envoy's
// `[TIME] "…" STATUS … "HOST" "UPSTREAM"`.
func (p *parser) aroundCommon(before, after string) (e entry, ok bool) {
	status, _, _ := strings.Cut(strings.TrimLeft(after, " \t"), " ")
	opening := strings.LastIndexByte(before, '[')
	if e.status, ok = parseStatus(status); !ok || opening < 0 {
		return e, false
	}
	stamp, _, _ := strings.Cut(before[opening+1:], "]")
	if e.second, e.agent = p.secondOf(stamp), after; e.second == 0 {
		return e, false
	}
	if host := fieldFromEnd(before[:opening], 4); isVirtualHost(host) {
		e.host = host
	} else if strings.HasSuffix(stamp, "Z") {
		if quoted := strings.Split(after, `"`); len(quoted) >= 11 {
			e.host = quoted[len(quoted)-4]
		}
	}
	return e, true
}

// aroundBalancer reads AWS's `TIME BALANCER CLIENT TARGET 3×SECONDS STATUS STATUS BYTES BYTES "…"`.
func (p *parser) aroundBalancer(before, after string) (e entry, ok bool) {
	e.status, ok = parseStatus(fieldFromEnd(before, 4))
	if stamp := fieldFromEnd(before, 11); ok && strings.HasSuffix(stamp, "Z") {
		e.second, e.agent = p.secondOf(stamp), after
	}
	return e, e.second != 0
}

// fieldFromEnd counts from 1, and returns "" if there are too few fields.
func fieldFromEnd(text string, number int) (field string) {
	for range number {
		text = strings.TrimRight(text, " ")
		space := strings.LastIndexByte(text, ' ')
		text, field = text[:space+1], text[space+1:]
	}
	return field
}

// isVirtualHost tells shop.test and shop:80 from the end of a prefix, such as "nginx:" or a time.
func isVirtualHost(field string) bool {
	name, port, hasPort := strings.Cut(field, ":")
	if name == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" {
		return false
	}
	if hasPort {
		return isDigits(port)
	}
	return strings.Contains(name, ".") && name[len(name)-1] >= 'a'
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func parseStatus(text string) (status int, ok bool) {
	if text == "-" || text == "0" {
		return 0, true
	}
	if len(text) != 3 || !isDigits(text) {
		return 0, false
	}
	status, _ = strconv.Atoi(text)
	return status, true
}

var timeLayouts = []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339, "2006-01-02T15:04:05Z0700", time.DateTime, "02/Jan/2006:15:04:05"}

// secondOf returns a Unix time, or 0.
func (p *parser) secondOf(stamp string) int64 {
	if stamp == p.lastTime {
		return p.lastSecond
	}
	p.lastTime, p.lastSecond = stamp, 0
	// A Unix time has ten digits before those of its milliseconds or its fraction.
	if len(stamp) >= 10 && isDigits(stamp[:10]) {
		p.lastSecond, _ = strconv.ParseInt(stamp[:10], 10, 64)
		return p.lastSecond
	}
	layouts := timeLayouts
	if len(stamp) > 4 && stamp[4] == '-' {
		layouts = layouts[1:]
	}
	for _, layout := range layouts {
		if at, err := time.Parse(layout, stamp); err == nil {
			p.lastSecond = max(at.Unix(), 0)
			break
		}
	}
	return p.lastSecond
}
