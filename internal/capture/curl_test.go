package capture

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const form = "Content-Type: application/x-www-form-urlencoded | "

var curlCases = map[string][]string{
	"Chrome": {`curl 'https://shop.test/a?f\[x\]=1&api_key=k' \
  -H 'authority: shop.test' -H 'authorization: Bearer abc' -H 'x-empty;' -H 'Host: shop.test' \
  -H 'content-type: application/json' -b 'sid=1; b=2' \
  --data-raw $'{"a":"it\'s\u0021 ü \ud83d\ude00 {{x}} ${y}",\n "b":"\\n"}' --compressed`,
		`POST /a?f[x]=1&api_key=API_KEY | Accept-Encoding: deflate, gzip | Authorization: Bearer TOKEN | ` +
			`Content-Type: application/json | Cookie: COOKIE | X-Empty:  | ` + `{"a":"it's! ü 😀 {{x}} ${y}",` + "\n" + ` "b":"\n"}`},
	"Firefox": {`curl 'http://shop.test/?a[]=1' --globoff -X PUT -H 'A: 1' -H 'A: 2' --data-binary $'x\041\xc3\xa4\xff'`,
		"PUT /?a[]=1 | A: 1 | A: 2 | " + form + "x!ä\xff"},
	"Safari":   {"curl 'http://shop.test' \\\r\n-X 'POST' \\ \r\n-H 'Host: other.test'\r\n", "POST / | Host: other.test | "},
	"Copy all": {"curl 'http://shop.test/1' -H 'A: 1' ;\ncurl 'data:image/png;base64,AA' ;\ncurl -sXDELETE shop.test/2 -H 'A: 1'", "GET /1 | A: 1 | ", "DELETE /2 | A: 1 | "},
	"cmd": {"curl ^\"http://shop.test/?a=1^&b=^%^20^\" ^\r\n  -H ^\"A: ^\\^\"x^\\^\"^\" ^\r\n  --data-raw ^\"^{^\r\n\r\n ^\\^\"a^\\^\":^\\^\"^^ ^& ^|^\\^\"^\r\n\r\n^}^\" &\r\ncurl ^\"http://shop.test/2^\"",
		`POST /?a=1&b=%20 | A: "x" | ` + form + "{\n \"a\":\"^ & |\"\n}", "GET /2 | "},
	"older cmd":     {`curl "http://shop.test/" --data "{""a"":""b&c""}"`, `POST / | ` + form + `{"a":"b&c"}`},
	"double quotes": {`$ curl shop.test --json "{\"a\":" --json "\"\$5\"}"`, `POST / | Accept: application/json | Content-Type: application/json | {"a":"$5"}`},
	"files": {`curl shop.test -d @lines.txt --data-binary @lines.txt --data-raw @lines.txt`,
		"POST / | " + form + "a=1b=2&a=1\r\nb=2\n&@lines.txt"},
	"query": {`curl -G 'shop.test/?a=1' -d b=2 --data-urlencode 'c=x y&z' -A probe`, "GET /?a=1&b=2&c=x+y%26z | User-Agent: probe | "},
	"user":  {`curl -kI -u ann:pw shop.test`, "HEAD / | Authorization: Basic QkFTSUNfVVNFUjpCQVNJQ19QQVNTV09SRA== | "},
	"multipart": {`curl shop.test -H 'Content-Type: multipart/form-data; boundary=B' -F a=1 -F 'f=@logo.png;filename=x.png'`,
		"POST / | Content-Type: multipart/form-data; boundary=B | --B\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n" +
			"--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"x.png\"\r\nContent-Type: image/png\r\n\r\n" + binaryFile + "\r\n--B--\r\n"},
}

func TestAServerSeesWhatCurlWouldSend(t *testing.T) {
	for name, c := range curlCases {
		t.Run(name, func(t *testing.T) {
			seen, _ := replay(t, c[0])
			expectSeen(t, seen, c[1:]...)
		})
	}
}

func TestAFileWithoutItsBytesGetsAWarning(t *testing.T) {
	const body = "--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.pdf\"\r\nContent-Type: application/pdf\r\n\r\n--B--\r\n"
	seen, warnings := replay(t, `curl shop.test -H 'Content-Type: multipart/form-data; boundary=B' --data-binary $'`+
		strings.ReplaceAll(body, "\r\n", `\r\n`)+"'")
	expectSeen(t, seen, "POST / | Content-Type: multipart/form-data; boundary=B | "+body)
	if !strings.Contains(warnings, "without its bytes") {
		t.Errorf("warnings: %s", warnings)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for captured, want := range map[string]string{
		"curl shop.test -d \"$(id)\"":           "$(…)",
		"curl shop.test -d `id`":                "backticks",
		"curl shop.test \\\n | jq":              "line 2: a pipe",
		"curl shop.test > out":                  "redirection",
		"curl shop.test/?a=1&b=2":               "unquoted &",
		"curl shop.test -H \"A: $HOME\"":        "shell variable",
		"curl shop.test --proxy=hunter2":        "flag --proxy is not",
		"curl shop.test -H":                     "-H has no value",
		"curl shop.test -H 'A: hunter2":         "never closed",
		"curl ^\"shop.test^\" ^":                "cut short",
		"curl shop.test; rm x":                  "expected a curl command",
		"curl -s":                               "no URL",
		"curl ftp://ann:hunter2@shop.test":      "http:// or https://",
		"curl shop.test -d @gone":               "no file gone",
		"Invoke-WebRequest -Uri \"shop.test\"":  "PowerShell",
		"":                                      "empty",
		`{"order": 1}`:                          "not a HAR file",
		`{"log": {"entries": [{"request": {`:    "cut short",
		`{"log": {"entries": []}}`:              "no request",
		`{"log": {"entries": [{"request":1}]}}`: "entry 1: Request has the wrong type",
	} {
		_, err := Import(strings.NewReader(captured), Options{ReadFile: readFile})
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", captured, err, want)
		}
	}
}

func TestNoCredentialOrPersonalValueIsWritten(t *testing.T) {
	imported, err := Import(strings.NewReader(`curl 'https://ann:hunter2@shop.test/c/48213?access_token=hunter2&page=2' `+
		`-H 'Cookie: s=hunter2' -H 'X-CSRF-Token: hunter2' -H 'X-Up: Bearer hunter2' -H 'Proxy-Authorization: hunter2' `+
		`-H 'X-Id: eyJhunter2.hunter2.x' -e 'https://shop.test/?token=hunter2&u=jo@mail.test' `+
		`-d '{"customerId":48213,"password":"hunter2","to":"jo@mail.test"}'`), Options{Anonymizer: anonymize.New(anonymize.Options{})})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"hunter2": false, "48213": false, "mail.test": false,
		"target: ${TARGET} # captured from https://shop.test\n": true, "?access_token=${ACCESS_TOKEN}&page=2": true,
	} {
		if strings.Contains(string(imported.YAML), text) != want {
			t.Errorf("has %q should be %v:\n%s", text, want, imported.YAML)
		}
	}
}

func FuzzWhateverImportsIsAValidScenario(f *testing.F) {
	for _, c := range curlCases {
		f.Add(c[0])
	}
	f.Add(session)
	f.Fuzz(func(t *testing.T, captured string) {
		imported, err := Import(strings.NewReader(captured), Options{Anonymizer: anonymize.New(anonymize.Options{})})
		if err != nil {
			return
		}
		s, err := scenario.Parse("imported", imported.YAML, "", func(string) (string, bool) { return "http://localhost", true })
		if err == nil {
			err = s.Validate()
		}
		if err != nil {
			t.Errorf("%v\n%s", err, imported.YAML)
		}
	})
}
