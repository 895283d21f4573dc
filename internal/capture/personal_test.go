package capture

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// imported returns all that a capture's scenario would send, decoded, and the report.
func imported(t *testing.T, captured string) (sent, report string) {
	t.Helper()
	a := anonymize.New(anonymize.Options{})
	result, err := Import(strings.NewReader(captured), Options{Anonymizer: a})
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("imported", result.YAML, "", func(string) (string, bool) { return "http://h", true })
	if err != nil {
		t.Fatalf("%v\n%s", err, result.YAML)
	}
	for _, r := range s.Requests {
		sent += fmt.Sprintln(r.Path, r.Headers, string(r.Body))
	}
	return regexp.MustCompile(`(%[0-9A-F]{2}|\+)+`).ReplaceAllStringFunc(sent, decoded), a.Report()
}

func TestPathsQueriesAndHeadersAreAnonymised(t *testing.T) {
	const hex = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
	sent, report := imported(t, `curl 'https://a.example/reset/`+hex+`?code=X5&lastName=Roe&dob=1984-07-14&page=2' -H 'Accept: text/html' `+
		`-H 'X-User-Name: Ann Roe' -H 'X-Forwarded-For: 203.0.113.7, 2001:db9::7' -H 'Date: Wed, 21 Oct 2015 07:28:00 GMT'`)
	want := regexp.MustCompile(`^/reset/[0-9a-f]{40}\?code=[A-Z]\d&lastName=(\w{3})&dob=19\d\d-\d\d-\d\d&page=2 \[\{Accept text/html\} ` +
		`\{X-User-Name \w{3} (\w{3})\} \{X-Forwarded-For 198\.[\d.]+, \S+\} \{Date Wed, 21 Oct 2015 07:28:00 GMT\}\]`)
	match := want.FindStringSubmatch(sent)
	if match == nil || match[1] != match[2] || regexp.MustCompile(hex+`|X5|Roe|Ann|1984-07-14|113\.7|db9`).MatchString(sent+report) {
		t.Errorf("sent %s\n%s", sent, report)
	}
}

func TestAValueIsTheSameInEachRequest(t *testing.T) {
	sent, _ := imported(t, "curl shop.test/users/annroe/orders/B-48213 -H 'X-Order: B-48213'\n"+
		`curl 'shop.test/pay?order=B-48213' -d '{"login": "annroe", "bestellung": "B-48213"}'`)
	match := regexp.MustCompile(`^/users/(\w+)/orders/(B-\d{5}) `).FindStringSubmatch(sent)
	if match == nil || strings.Count(sent, match[1]) != 2 || strings.Count(sent, match[2]) != 4 || regexp.MustCompile(`annroe|48213`).MatchString(sent) {
		t.Errorf("sent %s", sent)
	}
}

var scripts = [][2]rune{{'a', 'z'}, {'à', 'ö'}, {'а', 'я'}, {'α', 'ρ'}, {'א', 'ת'}, {'ب', 'غ'}, {'क', 'न'}, {'ก', 'ฮ'}, {'ぁ', 'ん'}, {'一', '龥'}, {'가', '힣'}}

func randomWord(random *rand.Rand, script [2]rune) string {
	letters := make([]rune, 6+random.IntN(4))
	for i := range letters {
		letters[i] = script[0] + random.Int32N(script[1]-script[0]+1)
	}
	return string(letters)
}

func personalValue(random *rand.Rand) string {
	script := scripts[random.IntN(len(scripts))]
	word := func() string { return randomWord(random, script) }
	capital := func() string {
		letters := []rune(word())
		return strings.ToUpper(string(letters[0])) + string(letters[1:])
	}
	values := []string{
		word(), capital(), strings.ToUpper(word()), capital() + " " + capital(), word() + "." + word(), word() + "@" + word() + ".test",
		fmt.Sprintf("%s%d!", capital(), random.IntN(1e4)), fmt.Sprintf("%d %s, %s", 1+random.IntN(99), capital(), capital()),
		fmt.Sprint(1e8 + 1 + 10*random.Int64N(1e13)), fmt.Sprintf("+49 171 %d", 1e6+random.IntN(9e6)), fmt.Sprintf("%x%x", random.Uint64(), random.Uint64()),
		fmt.Sprintf("19%d-0%d-2%d", 30+random.IntN(70), 1+random.IntN(9), random.IntN(9)), fmt.Sprintf("203.0.113.%d", random.IntN(256)),
	}
	return values[random.IntN(len(values))]
}

// places puts the value V under the key K. Where it is a name, nothing may tell
// it from a field's or a route's, so it need only be listed.
var places = []struct {
	path, header, body string
	asName             bool
}{
	{path: "/a?K=V"}, {path: "/a?b[K][]=V"}, {path: "/K/V/b", asName: true}, {path: "/a?V=1", asName: true}, {path: "/a?V", asName: true},
	{path: "/a;K=V", asName: true}, {header: "V"}, {header: "https://shop.test/a?K=V"}, {header: "https://shop.test/a#V", asName: true},
	{body: `{"K": "V"}`}, {body: `{"K": [["V"]]}`}, {body: `{"K": NUMBER}`}, {body: `{"a": "{\"K\": \"V\"}"}`},
	{body: `{"K": {"V": null}}`, asName: true}, {body: `{"name": "K", "value": "V"}`}, {body: `{"name": "V", "value": 1}`, asName: true},
	{body: `{"query": "{ a(b: \"V\") { c } }"}`}, {body: "K=V"}, {body: "dear V, hello"},
	{body: `<K>V</K>`}, {body: `<a K="V"/>`}, {body: `<a><!-- V --></a>`}, {body: `<a>V<b/></a>`}, {body: `<a><![CDATA[V]]></a>`},
	{body: `<Field name="K">V</Field>`}, {body: `<Field name="V">1</Field>`, asName: true},
	{body: "--b\r\nContent-Disposition: form-data; name=\"K\"\r\n\r\nV\r\n--b--"},
	{body: "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"V.png\"\r\n\r\n1\r\n--b--"},
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

func TestAPersonalValueNeverSurvivesUnlisted(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 0))
	// These keys vouch for their values, which then need only be listed too.
	vouching := strings.Fields("status type tenant sort fields count createdAt")
	for i := range 30 * len(places) {
		place, value, key := places[i%len(places)], personalValue(random), "x"+randomWord(random, scripts[random.IntN(len(scripts))])+"x"
		if random.IntN(4) == 0 {
			key, place.asName = vouching[random.IntN(len(vouching))], true
		}
		if strings.Contains(place.body, "NUMBER") {
			value = fmt.Sprint(1001 + 10*random.Int64N(1<<random.IntN(56)))
		}
		plain := strings.NewReplacer("NUMBER", value, "K", key, "V", value)
		escaped := strings.NewReplacer("K", url.PathEscape(key), "V", strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
		header, body, contentType := plain.Replace(place.header), plain.Replace(place.body), "text/plain"
		if strings.HasPrefix(header, "https") {
			header = escaped.Replace(place.header)
		}
		if place.body == "K=V" {
			body = escaped.Replace(place.body)
		} else if strings.HasPrefix(body, "--b") {
			contentType = "multipart/form-data; boundary=b"
		}
		sent, report := imported(t, fmt.Sprintf(`{"log": {"entries": [{"request": {"method": "POST", "url": %s, `+
			`"headers": [{"name": "X-A", "value": %s}], "postData": {"mimeType": %s, "text": %s}}}]}}`,
			quote("https://shop.test"+escaped.Replace(place.path)), quote(header), quote(contentType), quote(body)))
		// A part of it is as bad as the whole.
		for _, part := range append(regexp.MustCompile(`[\pL\pN]{6,}`).FindAllString(value, -1), value) {
			if survives, listed := strings.Contains(sent, part), strings.Contains(report, part); survives != listed || survives && !place.asName {
				t.Fatalf("%q at %+v under %q: survives %v, listed %v\n%s\n%s", part, place, key, survives, listed, sent, report)
			}
		}
	}
}
