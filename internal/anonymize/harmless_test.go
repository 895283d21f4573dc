package anonymize

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestWhatIsPlainlyHarmlessStaysAndIsListed(t *testing.T) {
	for pair := range strings.SplitSeq(`"sort": "created_at desc, id asc"
		"x": "createdAt DESC NULLS LAST,lower(name) asc"
		"x": "price:desc"
		"x": "createdAt,desc"
		"x": "created_at.desc"
		"ordering": "-price,+id"
		"$orderby": "Name desc"
		"fields": "id,name,address.city"
		"x": "Wed, 21 Oct 2015 07:28:00 GMT"
		"x": "Sunday, 06-Nov-94 08:49:37 GMT"
		"x": "Sun Nov  6 08:49:37 1994"
		"x": "Wed, 01 May 2024 07:28:00 +0200"
		"x": "2024-05-01T10:00:00.123+02:00"
		"livraison": "01.05.2024"
		"created_at": "2009-02-13 23:31:30"
		"updatedAt": 1714550400000
		"status": "in progress"
		"paymentMethod": "SEPA"
		"state": "発送済み"
		"x": "EN_COURS"
		"x": "EUR"
		"x": "de-DE"
		"x": "Europe/Berlin"
		"x": "application/json"
		"x": "30s"
		"x": "yes"
		"lastLogin": "Wed, 21 Oct 2015 07:28:00 GMT"
		"fecha": "2015-10-21T07:28:13Z"
		"status": "In Progress"
		"order": "created_at"
		"Adresse postale": true
		"x": false
		"数量": 3
		"montant": 1249.90
		"sizeBytes": 48213377
		"size": "XL"
		"tenantId": "acme-7"`, "\n") {
		payload := "{" + pair + "}"
		out, report := anonymized(t, Options{}, payload)
		if value := gjson.Get(payload, "@values.0").String(); out != payload || !strings.Contains(report, strings.TrimSuffix(strconv.Quote(value), `"`)) {
			t.Errorf("%s became %s\n%s", pair, out, report)
		}
	}
}

// Each case marks what must go as «this», and all else must stay.
func TestAllElseGoes(t *testing.T) {
	marked := regexp.MustCompile(`«(.*?)»`)
	for _, payload := range []string{
		`{"motDePasse": "«Soleil2024»!", "pw": "«Geheim12»", "住所": "«東京都港区»", "nir": «284072505612345», "byUser": {"«Ann» «Roe»": 1}}`,
		`{"hasło": "«tajne»", "nom": "«DUPONT»", "имя": "«Анна»", "cvv": «123», "code": «4711», "u": "«ROE1984»", "x": "«!@#$%^»", "First Name": "«Bob»"}`,
		`{"x": "«1984»-«07»-«14»", "y": "«14» «July» «1984»", "dateNaissance": "«2021»-«03»-«24»", "birth": {"year": «1984», "day": «24»}}`,
		`{"scoresByPlayer": {"«annroe»": 1}, "countByStatus": {"parked": 2}, "createdByUser": {"id": 7}, "m": {"«48213»": {}, "«jo»@«mail.test»": []}}`,
		`{"username": "«annroe»", "seen": {"«annroe»": 1}, "type": "«annroe»", "status": "parked", "previous": "parked"}`,
		`[{"value": «123», "name": "pin"}, {"Key": "Vorname", "Value": "«Anna»"}, {"name": "«Anna»", "value": 3}]`,
		`{"query": "query Find($n: Int) { user(nick: \"«annroe»\", id: «48213», first: 10, state: OPEN) { id } }"}`,
		`{"next": "/users/«ann.roe»/«aB3xK9»/«AB123»/orders/«48213».json?q=«Roe»&page=2#code=«X5»", "html": "<p>«Hello» <b>«Anna»</b></p>"}`,
		`<?xml version="1.0"?><!-- «Ann» «Roe» --><o xmlns:a="urn:shop" a:by = '«Roe»'>«Anna»<Field name="password">«abc»</Field>` +
			`<Field name="Pin" value="«123»"/><Field name="status">parked</Field><user name="«annroe»"/><n><![CDATA[«Roe» <«Anna»>]]></n></o>`,
		`<?note «"Roe"»?><!DOCTYPE o [<!ENTITY n "«Anna»">]><o>«R&#111;e» < «Anna»</o><!-- «Pirna»`,
		`a=1&«jo%40mail.test»&points[«Ann+Roe»]=2&filter[price][gte]=12345&user.pin=«123»`,
		"--b\nContent-Disposition: form-data; name=\"f\"; filename=\"«Anna».pdf\"; filename*=UTF-8''«J%C3%B6rg».pdf\nX-By: «Roe»\n\n«Pirna»\n--b--\n",
	} {
		out, report := anonymized(t, Options{}, marked.ReplaceAllString(payload, "$1"))
		pattern := "^" + marked.ReplaceAllString(regexp.QuoteMeta(payload), "(.+?)") + "$"
		if strings.HasPrefix(payload, "a=1") {
			pattern = strings.Replace(pattern, `\[(.+?)\]`, `%5B(.+?)%5D`, 1)
		}
		got := regexp.MustCompile(pattern).FindStringSubmatch(out)
		if got == nil {
			t.Errorf("%s\nlost what should stay:\n%s", payload, out)
			continue
		}
		for i, original := range marked.FindAllStringSubmatch(payload, -1) {
			if got[i+1] == original[1] && len(original[1]) > 2 || strings.Contains(report, `"`+original[1]+`"`) {
				t.Errorf("%s survives in\n%s\n%s", original[1], out, report)
			}
		}
	}
}

func TestAStandInKeepsItsScript(t *testing.T) {
	for text, shape := range map[string]string{
		"Анна Петрова": `\p{Lu}\p{Cyrillic}{3} \p{Lu}\p{Cyrillic}{6}`, "山田たろう": `\p{Han}{2}\p{Hiragana}{3}`, "김민준": `\p{Hangul}{3}`,
		"محمد ٠١٢": `\p{Arabic}{4} [٠-٩]{3}`, "Müller": `[A-Z][ß-ÿ][a-z]{4}`, "प्रिया": `\p{Devanagari}{6}`,
	} {
		out, _ := anonymized(t, Options{}, `"`+text+`"`)
		if !regexp.MustCompile(`^"`+shape+`"$`).MatchString(out) || strings.Contains(out, text) {
			t.Errorf("%s became %s", text, out)
		}
	}
}

func TestRoutesSurvive(t *testing.T) {
	for _, address := range strings.Fields(`/ /api/v2/orders/42/line-items?page=2&per_page=50&sort=-created_at /api/Orders/GetAll
		/oauth2/.well-known/openid-configuration /shop.v1.OrderService/Create /index.php?action=view /users/me /users/sign_in
		/Orders(5)/Lines?$top=10 /v1/orders:batchGet /reports/2024-05-01.csv /tenants/acme-1234/tours /_search?flag`) {
		if got := New(Options{}).URL(address); got != address {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func TestANameOrAnIDInARouteCanBeCorrected(t *testing.T) {
	a := New(Options{Keep: []string{"orders", "token"}, Replace: []string{"=annroe"}})
	got := a.URL("/shops/annroe/orders/48213/lines/77123?token=hunter2")
	if !regexp.MustCompile(`^/shops/[a-z]{6}/orders/48213/lines/\d{5}\?`).MatchString(got) || regexp.MustCompile(`annroe|77123|hunter2`).MatchString(
		strings.TrimSuffix(got, "hunter2")+a.Report()) {
		t.Errorf("got %s\n%s", got, a.Report())
	}
}

func TestTheListOfWhatWasKeptIsNeverCutShort(t *testing.T) {
	var pairs []string
	for i := range 900 {
		pairs = append(pairs, `"k`+strconv.Itoa(i)+`": {}, "status": "s`+strconv.Itoa(i)+`"`)
	}
	_, report := anonymized(t, Options{}, "{"+strings.Join(pairs, ",")+"}")
	if got := len(regexp.MustCompile(`"[ks]\d+"`).FindAllString(report, -1)); got != 2*len(pairs) {
		t.Errorf("%d are listed", got)
	}
}
