package capture

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/capture/draft"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// harEntry names only what is needed.
type harEntry struct {
	StartedDateTime string
	ResourceType    string          `json:"_resourceType"`
	FromCache       json.RawMessage `json:"_fromCache"`
	Time            json.RawMessage // in ms
	Request         struct {
		Method, URL                   string
		Headers, QueryString, Cookies []harPair
		BodySize                      json.Number
		PostData                      struct {
			MimeType, Text, Encoding string
			Params                   []harPair
		}
	}
	Response harResponse
}

type harPair struct {
	Name, FileName, ContentType string
	Value                       harText
}

// harText also takes the numbers that some recorders write for values.
type harText string

func (t *harText) UnmarshalJSON(raw []byte) error {
	if raw[0] != '"' && raw[0] != 'n' {
		*t = harText(raw)
		return nil
	}
	return json.Unmarshal(raw, (*string)(t))
}

// readHAR holds one entry in memory at a time.
func (t *traffic) readHAR(source io.Reader, browser *browser) error {
	stream := json.NewDecoder(source)
	if err := cmp.Or(enter(stream, "log"), enter(stream, "entries"), expect(stream, '[')); err != nil {
		return harError(stream, err)
	}
	type timed struct {
		at    time.Time
		index int
	}
	var order []timed
	var at time.Time // an entry without a time stays behind the one before it
	skipped := 0
	for number := 1; stream.More(); number++ {
		var entry harEntry
		if err := stream.Decode(&entry); err != nil {
			return fmt.Errorf("entry %d: %w", number, harError(stream, err))
		}
		if entry.isIncidental() {
			skipped++
			if len(browser.assets) < maxRequests {
				browser.assets = append(browser.assets, entry.span())
			}
			continue
		}
		r, err := t.fromHAR(&entry)
		if err == nil {
			r.span, r.reply = entry.span(), entry.Response.read(&browser.replies, r.path)
			err = t.add(r)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", number, err)
		}
		if started, ok := parseStart(entry.StartedDateTime); ok {
			at = started
		} else if entry.StartedDateTime != "" {
			t.warnf("some entries' startedDateTime is not an ISO 8601 time, so they keep their place in the file")
		}
		order = append(order, timed{at, len(order)})
	}
	if err := expect(stream, ']'); err != nil {
		return harError(stream, err)
	}
	if len(order) == 0 {
		return fmt.Errorf("the HAR file has no request to import (%d skipped as images, scripts and the like)", skipped)
	}
	slices.SortStableFunc(order, func(a, b timed) int { return a.at.Compare(b.at) })
	unsorted := slices.Clone(t.requests)
	for i, o := range order {
		t.requests[i] = unsorted[o.index]
	}
	if skipped > 0 {
		t.warnf("skipped %s for images, scripts, styles, fonts, preflights, sockets and what the browser had cached", draft.Plural(skipped, "request"))
	}
	if browser.replies.Overflowed {
		t.warnf("the replies hold more ids than are remembered, so some may be sent as recorded and not captured")
	}
	return nil
}

// parseStart takes the forms of ISO 8601 that proxies and scripts write.
func parseStart(text string) (time.Time, bool) {
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", ""} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1)); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

var errNotHAR = errors.New("this JSON is not a HAR file, which has log.entries; for a request's body, use `chokepoint anonymize`")

func expect(stream *json.Decoder, delimiter json.Delim) error {
	token, err := stream.Token()
	if err == nil && token != delimiter {
		return errNotHAR
	}
	return err
}

// enter moves to the value of a key in the object that comes next.
func enter(stream *json.Decoder, key string) error {
	if err := expect(stream, '{'); err != nil {
		return err
	}
	for stream.More() {
		if token, err := stream.Token(); err != nil || token == key {
			return err
		}
		if err := stream.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return cmp.Or(expect(stream, '}'), errNotHAR)
}

func harError(stream *json.Decoder, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s has the wrong type for a HAR file", cmp.Or(wrong.Field, "the entry"))
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON after byte %d: %w", stream.InputOffset(), err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the HAR file is cut short: save it again")
	}
	return err
}

var (
	staticPath  = regexp.MustCompile(`(?i)^[^?]*\.(png|jpe?g|gif|svg|ico|webp|avif|css|m?js|map|woff2?|[ot]tf|eot|mp[34]|webm|wasm)(\?|$)`)
	staticType  = regexp.MustCompile(`^(image|font|audio|video)/|^text/css|(java|ecma)script|font-woff`)
	staticKinds = []string{"image", "script", "stylesheet", "font", "media", "manifest"}
)

// isIncidental reports whether the browser asked by itself, not the application.
func (e *harEntry) isIncidental() bool {
	switch method := strings.ToUpper(e.Request.Method); {
	case inlineURL.MatchString(e.Request.URL), e.ResourceType == "websocket", method == "CONNECT",
		string(e.FromCache) == `"disk"`, string(e.FromCache) == `"memory"`:
		return true
	case method == "OPTIONS":
		return e.ResourceType == "preflight" || slices.ContainsFunc(e.Request.Headers, func(h harPair) bool {
			return strings.EqualFold(h.Name, "Access-Control-Request-Method")
		})
	case method != "GET", e.ResourceType == "xhr", e.ResourceType == "fetch":
		return false
	}
	return slices.Contains(staticKinds, e.ResourceType) || staticType.MatchString(e.Response.Content.MimeType) ||
		staticPath.MatchString(e.Request.URL)
}

func (t *traffic) fromHAR(entry *harEntry) (request, error) {
	captured, post := &entry.Request, &entry.Request.PostData
	r := request{method: strings.ToUpper(cmp.Or(captured.Method, "GET"))}
	if err := r.setURL(captured.URL); err != nil {
		return r, err
	}
	t.mergeQuery(&r, captured.QueryString)
	for _, h := range captured.Headers {
		r.headers = append(r.headers, scenario.Header{Name: h.Name, Value: string(h.Value)})
	}
	r.defaultHeader("Cookie", encodePairs(captured.Cookies))
	if post.Text == "" && len(post.Params) == 0 {
		if size, _ := captured.BodySize.Int64(); size > 0 {
			t.warnf("the HAR file leaves out the body of a %s request: add it to the scenario", r.method)
		}
		return r, nil
	}
	r.defaultHeader("Content-Type", post.MimeType)
	contentType, _ := r.header("Content-Type")
	switch {
	case post.Text != "" && post.Encoding == "base64":
		var err error
		if r.body, err = base64.StdEncoding.DecodeString(post.Text); err != nil {
			return r, fmt.Errorf("its body: %w", err)
		}
	case post.Text != "":
		r.body = []byte(post.Text)
		t.warnOfParams(post.Text, contentType, post.Params)
	case strings.HasPrefix(strings.ToLower(contentType), "multipart/"):
		var parts []part
		for _, p := range post.Params {
			parts = append(parts, part{p.Name, p.FileName, p.ContentType, partContent(p)})
		}
		r.setMultipart(parts)
	default:
		r.defaultHeader("Content-Type", formType)
		r.body = []byte(encodePairs(post.Params))
	}
	t.warnOfEmptyFiles(r)
	return r, nil
}

// partContent unpacks a file that the recorder stored as a data: URL.
func partContent(p harPair) string {
	prefix, encoded, found := strings.Cut(string(p.Value), ";base64,")
	if found && p.FileName != "" && strings.HasPrefix(prefix, "data:") {
		if content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil {
			return string(content)
		}
	}
	return string(p.Value)
}
