package capture

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/capture/journey"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// browser is what HAR files tell beside their requests.
type browser struct {
	replies journey.Reader
	assets  []journey.Span
}

// replay gives the draft a flow that repeats the session, if any of it is from a HAR file.
func (b *browser) replay(t *traffic, keepCredentials bool) {
	if !slices.ContainsFunc(t.requests, func(r request) bool { return r.reply != nil }) {
		return
	}
	d, recording := t.draft, journey.Recording{Assets: b.assets, KeepCredentials: keepCredentials}
	for i, r := range t.requests {
		recording.Exchanges = append(recording.Exchanges, &journey.Exchange{Request: d.Flow[i], Span: r.span, Reply: cmp.Or(r.reply, &journey.Reply{})})
	}
	d.Flow = nil
	journey.Fill(d, recording)
}

// harResponse is read leniently: one that makes no sense only gives no captures.
type harResponse struct {
	Status, Headers, Cookies json.RawMessage
	Content                  struct {
		MimeType       string
		Text, Encoding json.RawMessage
	}
}

func (h *harResponse) read(replies *journey.Reader, path string) *journey.Reply {
	var headers []scenario.Header
	for _, pair := range gjson.ParseBytes(h.Headers).Array() {
		headers = append(headers, scenario.Header{Name: pair.Get("name").String(), Value: pair.Get("value").String()})
	}
	for _, pair := range gjson.ParseBytes(h.Cookies).Array() {
		headers = append(headers, scenario.Header{Name: "Set-Cookie", Value: pair.Get("name").String() + "=" + pair.Get("value").String()})
	}
	mediaType, body := strings.ToLower(h.Content.MimeType), ""
	if journey.ReadsBody(mediaType) {
		body = gjson.ParseBytes(h.Content.Text).Str
	}
	if gjson.ParseBytes(h.Content.Encoding).Str == "base64" {
		decoded, _ := base64.StdEncoding.DecodeString(body) // what came before a flaw is still of use
		body = string(decoded)
	}
	return replies.Read(path, int(gjson.ParseBytes(h.Status).Int()), headers, mediaType, body)
}

func (e *harEntry) span() journey.Span {
	start, _ := parseStart(e.StartedDateTime)
	took := time.Duration(max(0, gjson.ParseBytes(e.Time).Float()) * float64(time.Millisecond))
	return journey.Span{Start: start, End: start.Add(took)}
}
