package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMistakesInSetupsFlowsAndCaptures(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "u.csv"), []byte("email,sku\na,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"setup: ['/{{a}}', {capture: {a: id}}]":                         "s.yaml:2: setup.path: unknown variable {{a}}",
		"flows: [{requests: {capture: {a: id}}}, {requests: '/{{a}}'}]": "unknown variable {{a}}",
		"flows: [{name: a, requests: /}, {name: a, requests: /b}]":      `two flows are named "a"`,
		"flows: [{name: a}]":                                                "requests is missing",
		"flows: [{name: a, steps: [/]}]":                                    `did you mean "requests"?`,
		"flows: [{weight: 0, requests: /}]":                                 "at least one flow",
		"flows: {requests: /}\nrequests: /":                                 "use requests or flows, not both",
		"flow: {capture: {a: {html: 'input[name'}}}":                        "not a CSS selector",
		"flow: {capture: {a: {pattern: '(?<=a)b'}}}":                        "RE2",
		"flow: {capture: {a: {json: a, attribute: href}}}":                  "select one",
		"flow: {capture: {a: {cookie: 'a b', pattern: a}}}":                 `say where "a" comes from`,
		"requests: {capture: {a: id}}":                                      "move a login to `setup:`",
		"setup_again_on: 403":                                               "no `setup`",
		"setup: /login\nsetup_again_on: 2xx":                                "as in [401, 403]",
		"load: {sessions: 5}":                                               "it has none",
		"setup: '/{{email}}'\ndata: {file: u.csv, vary: [email]}":           "cannot vary",
		"setup: '/{{email}}'\ndata: {file: u.csv, vary: [item]}":            `no column "item"`,
		"setup: {capture: {t: id}}\nauth: {bearer: '{{token}}'}":            "auth: unknown variable {{token}}",
		"setup: [{capture: {t: id}}, /me]\nheaders: {X-T: '{{t}}', X-A: b}": "<nil>",
	} {
		s, err := Parse("s.yaml", []byte("target: http://localhost\n"+text), dir, nil)
		if err == nil {
			err = s.Validate()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestASharedHeaderJoinsTheSetupOnceItsValueIsCaptured(t *testing.T) {
	s, err := Parse("s.yaml", []byte("setup: [{capture: {t: id}}, /me]\nheaders: {X-T: '{{T}}', X-A: b}"), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	s.OverrideSetupHeaders([]Header{{"X-A", "flag"}, {"X-U", "{{t}}"}})
	equal(t, "headers", fmt.Sprint(s.Setup[0].Headers, s.Setup[1].Headers), "[{X-A flag}] [{X-T {{T}}} {X-A flag} {X-U {{t}}}]")
}
