package capture

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// entry is one of a HAR file. Line is a method and a path, and headers are lines too.
type entry struct {
	line, headers, body string
	status              int
	replyHeaders, reply string
	atMS, tookMS        int
}

func harOf(origin string, entries ...entry) string {
	pairs := func(lines string) []byte {
		list := []harPair{}
		for line := range strings.Lines(lines) {
			name, value, _ := strings.Cut(line, ":")
			list = append(list, harPair{Name: name, Value: harText(strings.TrimSpace(value))})
		}
		encoded, _ := json.Marshal(list)
		return []byte(strings.NewReplacer(`"Name"`, `"name"`, `"Value"`, `"value"`).Replace(string(encoded)))
	}
	var written []string
	for _, e := range entries {
		method, path, _ := strings.Cut(e.line, " ")
		mediaType := "text/html"
		if json.Valid([]byte(e.reply)) {
			mediaType = "application/json"
		}
		written = append(written, fmt.Sprintf(`{"startedDateTime": %q, "time": %d, "request": {"method": %q, "url": %s, "headers": %s, "postData": {"text": %s}},
			"response": {"status": %d, "headers": %s, "content": {"mimeType": %q, "text": %s}}}`,
			time.UnixMilli(1e12+int64(e.atMS)).Format(time.RFC3339Nano), e.tookMS, method, quote(origin+path), pairs(e.headers), quote(e.body),
			cmp.Or(e.status, http.StatusOK), pairs(e.replyHeaders), mediaType, quote(e.reply)))
	}
	return `{"log": {"entries": [` + strings.Join(written, ",\n") + "]}}"
}

var (
	logIn = entry{line: "POST /api/login", body: `{"email": "ann@roe.test", "password": "hunter2"}`, reply: `{"token": "tok3n/48213=="}`}
	me    = entry{line: "GET /api/me", headers: "Authorization: Bearer tok3n/48213==", reply: "{}"}
)

var journeys = map[string]struct {
	entries []entry
	want    []string // with "!" before what must be absent
}{
	"a login and its token": {[]entry{logIn, me, {line: "GET /a?t=tok3n%2F48213%3D%3D&u=ann%40roe.test"}},
		[]string{"setup:", `{"email": "${LOGIN_USER:json}", "password": "${LOGIN_PASSWORD:json}"}`, "token: {json: token}", "Bearer {{token}}",
			"/a?t={{token}}&u=${LOGIN_USER:url}", "!48213", "!hunter2", "!roe"}},
	"the header that Chrome leaves out": {[]entry{logIn, {line: "GET /api/me"}}, []string{"Bearer {{token}}", "sent as a bearer token"}},
	"a login alone is the load":         {[]entry{{line: "GET /"}, logIn}, []string{"!setup:", "flow:", "LOGIN_PASSWORD"}},
	"a login at the checkout":           {[]entry{{line: "POST /cart"}, logIn, me}, []string{"!setup:", "every pass logs in"}},
	"a mistyped password, and a logout": {[]entry{{line: logIn.line, body: `{"password": "x"}`, status: 401}, logIn, me, {line: "POST /logout"}, {line: "GET /bye"}},
		[]string{"setup:", "!401", "!/logout", "!/bye", "1 attempt", "logout and what follows it (2 requests)"}},
	"a registration is no login": {[]entry{{line: "POST /signup", body: logIn.body}, {line: "GET /"}}, []string{"!setup:", "!LOGIN", "!hunter2"}},
	"short ids that name the same thing": {[]entry{
		{line: "POST /orders", reply: `{"data": {"id": 7, "count": 2, "category": {"id": 3}}}`},
		{line: "PUT /orders/7?page=2&limit=7", body: `{"categoryId": 3, "count": 3, "userId": 7}`}, {line: "GET /users/7"}},
		[]string{"/orders/{{orders_id}}?page=2&limit=7", `{"categoryId": {{category_id}}, "count": 3, "userId": 7}`, "/users/7", "{json: data.category.id}"}},
	"what the client said first": {[]entry{
		{line: "PUT /orders/5", body: `{"code": "ab12cd34ef"}`, reply: `{"id": 5, "code": "ab12cd34ef", "status": "pending"}`},
		{line: "GET /orders/5?code=ab12cd34ef&status=pending"}}, []string{"!capture:"}},
	"links": {[]entry{
		{line: "POST /orders", status: 303, replyHeaders: "Location: https://shop.test/orders/17/\nETag: \"v1\""},
		{line: "PUT /orders/17/", headers: "If-Match: \"v1\"", reply: `<a href="/items/new"></a><a href="/items/4">`},
		{line: "GET /items/4", headers: "Referer: https://shop.test/orders/17/", reply: `{"next": "/items?cursor=c9f0f895fb"}`},
		{line: "GET /items?cursor=c9f0f895fb"}},
		[]string{"status: [303]", `{header: Location, pattern: '/orders/([\w-]+)'}`, "If-Match: '{{e_tag}}'", "/items/{{items_id}}",
			"Referer: ${TARGET:origin}/orders/{{orders_id}}/", "cursor={{cursor}}"}},
	"a meta tag, a hidden field and a cookie": {[]entry{
		{line: "GET /", replyHeaders: "Set-Cookie: XSRF-TOKEN=c00kie99%3D", reply: `<meta name="csrf-token" content="m3ta+t0ken"><input type=hidden name="a[b]" value="Ann &amp; Bo">`},
		{line: "POST /a", headers: "X-CSRF-Token: m3ta+t0ken\nX-XSRF-TOKEN: c00kie99=\nCookie: XSRF-TOKEN=c00kie99%3D", body: "a%5Bb%5D=Ann+%26+Bo"}},
		[]string{"{html: 'meta[name=csrf-token]'}", "X-XSRF-TOKEN: '{{xsrf_token}}'", "a%5Bb%5D={{a_b}}", "!Cookie:", "!Ann"}},
	"a form that is sent back with one change": {[]entry{
		{line: "GET /edit", reply: `<input name=at value="19:56:21"><input name=size value="large"><input type=radio name=mode value=fast>`},
		{line: "POST /edit", body: "at=19%3A56%3A21&size=12&mode=fast"}}, []string{"at={{at}}&size=12&mode=fast"}},
	"a cookie from before the recording": {[]entry{{line: "GET /", headers: "Cookie: sid=1"}}, []string{"Cookie: ${COOKIE}"}},
	"an idempotency key":                 {[]entry{{line: "POST /a", headers: "Idempotency-Key: 123e4567-e89b-42d3-a456-426614174000"}}, []string{"Key: '{{uuid}}'"}},
	"pauses": {[]entry{
		{line: "GET /poll", tookMS: 1e6}, {line: "GET /page", atMS: 5, tookMS: 2000}, {line: "GET /app.js", atMS: 2010, tookMS: 3000},
		{line: "GET /fetched", atMS: 5020, tookMS: 900}, {line: "GET /beside", atMS: 5021, tookMS: 10},
		{line: "GET /moved", atMS: 8420, status: 302}, {line: "GET /read", atMS: 9900}, {line: "GET /late", atMS: 9e5}},
		[]string{"/beside\n    expect:\n      status: [2xx]\n    think: 2.5s\n  - method: GET\n    path: /moved\n  - ", "think: 10s", "!think: 3", "!think: 2s", "!think: 5"}},
}

func TestASessionBecomesRepeatable(t *testing.T) {
	for name, c := range journeys {
		t.Run(name, func(t *testing.T) {
			yaml, printed := importAll(t, false, harOf("https://shop.test", c.entries...))
			expectParts(t, printed, c.want...)
			parseImported(t, yaml, func(string) (string, bool) { return "http://h", true })
		})
	}
}

func TestWhatIsRememberedOfRepliesIsBounded(t *testing.T) {
	list := `{"orders": [` + strings.Repeat(`{"id": 1},`, 6000) + `{}], "token": "t0ken-at-the-end"}`
	_, printed := importAll(t, false, harOf("http://h", entry{line: "GET /", reply: list}, entry{line: "GET /?a=t0ken-at-the-end"}))
	expectParts(t, printed, "more ids than are remembered", "a={{token}}")
}
