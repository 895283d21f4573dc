package anonymize

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const delivery = `{
  "tenantKey": "ACME", "status": "PLANNED", "createdAt": 1714550400000, "day": "2024-05-01", "__typename": "Tour",
  "driver": {"id": 48213, "firstName": "Jürgen", "lastName": "Möller", "emailFrequency": "weekly"},
  "signedBy": "Jürgen Möller", "x": "Möller", "order": "B77123", "id": "cus_55901",
  "stops": [{"position": 1, "quantity": 48213, "weightKg": 12.50, "express": true, "gate": null,
    "kunde": {"nummer": "K-100234", "Telefon": "0171 2345678", "geburtsdatum": "17.03.1985", "dob": "1990-12-31"},
    "anschrift": {"Straße": "Lindenweg 12a", "plz": "01067", "ort": "Dresden", "zusatz": "Hinterhaus", "land": "DE"},
    "geo": [13.737262, 51.050407], "uuid": {"orderId": "3f2b8c1e-9a4d-4c7b-8e21-5d6f7a8b9c0d"},
    "a": "DE89 3704 0044 0532 0130 00", "b": "4111-1111-1111-1111", "c": "+49 30 1234567", "d": "K-100234",
    "e": "ring twice, the dog bites", "f": "https://shop.test/u?to=jo%40mail.test", "g": "{\"surname\":\"Okafor\"}",
    "fields": [{"name": "city", "value": "Pirna"}], "seen": {"jo@mail.test": 2}}]
}`

func anonymized(t *testing.T, options Options, payload string) (out, report string) {
	t.Helper()
	a := New(options)
	body, err := a.Payload([]byte(payload))
	if err != nil {
		t.Fatal(err)
	}
	return string(body), a.Report()
}

func TestPersonalValuesGoAndFormatsStay(t *testing.T) {
	out, report := anonymized(t, Options{}, delivery)
	for _, personal := range []string{
		"Jürgen", "Möller", "77123", "55901", "100234", "2345678", "17.03.1985", "1990-12-31", "Lindenweg", "01067", "Dresden",
		"Hinterhaus", "737262", "050407", "3f2b8c1e", "0532", "1111-1111", "1234567", "dog", "mail.test", "Okafor", "Pirna",
	} {
		if strings.Contains(out+report, personal) {
			t.Errorf("%q survived:\n%s\n%s", personal, out, report)
		}
	}
	for _, path := range strings.Fields(`tenantKey status createdAt day __typename driver.emailFrequency stops.0.position
		stops.0.quantity stops.0.weightKg stops.0.express stops.0.gate stops.0.anschrift.land stops.0.fields.0.name`) {
		if got, want := gjson.Get(out, path).Raw, gjson.Get(delivery, path).Raw; got != want {
			t.Errorf("%s became %s", path, got)
		}
	}
	stop := gjson.Get(out, "stops.0")
	for path, format := range map[string]string{
		"kunde.nummer": `^"K-\d{6}"$`, "kunde.Telefon": `^"01\d\d \d{7}"$`, "kunde.dob": `^"19\d\d-1[012]-1[012]"$`,
		"anschrift.plz": `^"0\d{4}"$`, "geo.1": `^51\.\d{6}$`, "uuid.orderId": `^"[0-9a-f-]{14}4[0-9a-f-]{4}8[0-9a-f-]{16}"$`,
		"a": `^"DE\d\d( \d{4}){4} \d\d"$`, "b": `^"41\d\d(-\d{4}){3}"$`, "f": `^"https://shop.test/u\?to=\w+%40example.com"$`,
	} {
		if got := stop.Get(path).Raw; !regexp.MustCompile(format).MatchString(got) {
			t.Errorf("%s is %s, want %s", path, got, format)
		}
	}
	if ibanRemainder(stop.Get("a").Str) != 1 || luhnSum(stop.Get("b").Str)%10 != 0 {
		t.Errorf("a checksum is wrong: %s, %s", stop.Get("a"), stop.Get("b"))
	}
	driver := gjson.Get(out, "driver.firstName").Str + " " + gjson.Get(out, "driver.lastName").Str
	if stop.Get("d").Str != stop.Get("kunde.nummer").Str || gjson.Get(out, "signedBy").Str != driver {
		t.Errorf("equal values now differ:\n%s", out)
	}
	if !regexp.MustCompile(`(?s)stops\[\]\.a +IBAN.*Kept.*tenantKey +"ACME"`).MatchString(report) {
		t.Errorf("report:\n%s", report)
	}
}

func TestCorrections(t *testing.T) {
	options := Options{Keep: []string{"stops[0].anschrift", "LAST*", "typo"}, Replace: []string{"tenantKey", "anschrift.land"}}
	out, report := anonymized(t, options, delivery)
	for path, kept := range map[string]bool{
		"stops.0.anschrift.ort": true, "driver.lastName": true, "tenantKey": false, "stops.0.anschrift.land": false,
	} {
		if got := gjson.Get(out, path).Str; (got == gjson.Get(delivery, path).Str) != kept {
			t.Errorf("%s is %q", path, got)
		}
	}
	if strings.Count(report, "matches no key") != 1 || !strings.Contains(report, `"typo" matches no key`) {
		t.Errorf("report:\n%s", report)
	}
}

func TestOtherFormatsKeepAllButTheirValues(t *testing.T) {
	for payload, want := range map[string]string{
		"n=1%2C5&customer%5Bemail%5D=jo%40mail.test&flag&vorname=J%F6rg\n": `^n=1%2C5&customer%5Bemail%5D=\w+%40example.com&flag&vorname=[A-Z]%C3%[0-9A-F]{2}[a-z]{2}\n$`,
		"{\"email\":\"jo@mail.test\"}\n{\"n\":1}\n":                        `^\{"email":"\w+@example.com"\}\n\{"n":1\}\n$`,
		`<o kind="A" zip="12345"><ns:city>Pirna</ns:city></o>`:             `^<o kind="A" zip="\d{5}"><ns:city>\w+</ns:city></o>$`,
		"--b\r\nContent-Disposition: form-data; name=\"city\"\r\n\r\nPirna\r\n--b\r\n" +
			"Content-Disposition: form-data; name=\"f\"; filename=\"Pirna.png\"\r\n\r\n\x00\xff\r\n--b--\r\n": `(?s)"city"\r\n\r\n\w+\r\n--b\r\n.*\.png"\r\n\r\nxx\r\n--b--\r\n$`,
	} {
		out, _ := anonymized(t, Options{}, payload)
		if !regexp.MustCompile(want).MatchString(out) || regexp.MustCompile(`Pirna|12345|mail\.test`).MatchString(out) {
			t.Errorf("%q became %q", payload, out)
		}
	}
}

func TestAURLAgreesWithTheBodies(t *testing.T) {
	a := New(Options{})
	id := gjson.GetBytes(a.Body([]byte(`{"customerId":"C-48213"}`), ""), "customerId").Str
	got, err := url.Parse(a.URL("/customers/C-48213/orders?sort=recent&to=jo%40mail.test"))
	if err != nil || got.Path != "/customers/"+id+"/orders" || got.Query().Get("sort") != "recent" ||
		!strings.HasSuffix(got.Query().Get("to"), "@example.com") {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadPayloadsAreRefused(t *testing.T) {
	for payload, want := range map[string]string{
		" ":                       "empty",
		"{\n\"a\": 1,\n}":         "line 3: not valid JSON",
		`{"a": [`:                 "cut short",
		"// an order\n{}":         "line 1: not valid JSON",
		"just some words":         "neither JSON nor a form",
		strings.Repeat("[", 1000): "limit of 500 levels",
	} {
		if _, err := New(Options{}).Payload([]byte(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %s", payload, err, want)
		}
	}
}

func TestNoCredentialSurvivesUnderItsKeyOrInALink(t *testing.T) {
	out, report := anonymized(t, Options{}, `{"auth": "hunter1", "jwt": "hunter2", "credentials": {"key": "hunter3"},
		"db": "postgres://app:hunter4@db/shop", "callback": "https://shop.test/a?token=hunter5&page=2", "authProvider": "ldap"}`)
	if strings.Contains(out+report, "hunter") {
		t.Errorf("a credential survives in:\n%s\n%s", out, report)
	}
	for _, want := range []string{"postgres://", "@db/shop", "https://shop.test/a?token=", "page=2", "ldap"} {
		if !strings.Contains(out, want) {
			t.Errorf("%s is lost from %s", want, out)
		}
	}
}
