package scenario

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"
)

func says(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("err = %v; want it to say %q, and no password", err, want)
	}
}

func TestAPasswordThatYAMLWouldMangleIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"auth:\n  basic:\n    username: a\n    password: !hunter2": "s.yaml:4: a value starts with ! or &",
		"auth:\n  basic:\n    username: a\n    password: &hunter2": "s.yaml:4: a value starts with ! or &",
		"auth: {basic: {username: a, password: ab,hunter2}}":       "a comma ends a value",
	} {
		_, err := Parse("s.yaml", []byte(text), "", nil)
		says(t, err, want)
	}
}

func TestANameHoldsNoSessionID(t *testing.T) {
	equal(t, "name", requestName("GET", "/a;jsessionid=hunter2/b?c=d"), "GET /a/b")
}

func TestABodyFileNamedJSONMustBeJSON(t *testing.T) {
	dir := t.TempDir()
	for content, want := range map[string]string{
		"{\n\"a\": {{seq}},\n}\n": "b.json:3: not valid JSON",
		"{}\n\n{}\n// note\n":     "b.json:4: not valid JSON",
		"{\n\"a\": 1\n":           "b.json:2: not valid JSON: it is cut short",
		"\n":                      "b.json is empty",
	} {
		_, err := CurlBinary("@"+write(t, dir, "b.json", content), nil)
		says(t, err, want)
		body, _ := CurlBinary("@"+write(t, dir, "b.txt", content), nil)
		equal(t, "under another name", string(body), content)
	}
	for content, want := range map[string]string{
		"```json\n{\"a\":1}\n```\n": `{"a":1}`,
		"{\"a\":{{seq}}}\n{}\n":     `{"a":{{seq}}}{}`,
	} {
		body, _ := CurlData([]string{"@" + write(t, dir, "b.json", content)}, nil)
		equal(t, "body", string(body), want)
	}
}

func TestTotalsAndUnitsAreNotSentAsData(t *testing.T) {
	const header, rows = "tenant,city,amount\n", "acme,Köln,1.5\nglobex,Halle,2\n"
	_, err := parseData([]byte(header+rows+"Total,,3.5\n"), nil)
	says(t, err, "line 4: this row looks like a total")
	_, err = parseData([]byte(header+",,EUR\n"+rows), nil)
	says(t, err, "line 2: this row looks like units")
	for _, text := range []string{header + rows + "Total,Paris,3\n", header + "initech,,n/a\n" + rows} {
		if _, err := parseData([]byte(text), nil); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestRootsAsEditorsSaveThem(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for text, want := range map[string]bool{
		clean: true, "\ufeff" + clean: true, utf16(clean): true, strings.ReplaceAll(clean, "\n", "\r"): true, "": false,
	} {
		ok := addRoots(x509.NewCertPool(), []byte(text))
		equal(t, "a certificate was found", ok, want)
	}
}
