package postman

import (
	"strings"
	"testing"
)

func TestWhatAScriptSets(t *testing.T) {
	for code, want := range map[string]string{
		`pm.environment.set("a", pm.response.json().data.items[0]["x.y"]);`:                              `a=data.items.0.x\.y`,
		"var body = JSON.parse(responseBody)\nvar user = body.user || {}\npm.globals.set('a', user.id)":  "a=user.id",
		"const {token, user: who} = pm.response.json();\npm.collectionVariables.set(`a`, who?.id)":       "a=user.id",
		"pm.environment.set(\n  'a',\n  pm.response.json()\n    .id\n)":                                  "a=id",
		`let j = pm.response.json(); if (j.id) postman.setEnvironmentVariable("a", j.id)`:                "a=id",
		`pm.test("ok", function () { var j = pm.response.json(); pm.variables.set("a", j && j.id); });`:  "a=id",
		`if (ok) { pm.globals.set("a", pm.response.json().id) } else { pm.globals.set("a", "none") }`:    "a=id",
		`pm.environment.set("a", pm.response.headers.get("X-Id")) // pm.environment.set("b", "no")`:      "a=X-Id",
		`pm.environment.set("a", pm.cookies.get("sid")); pm.environment.set("b", "http://x/;y")`:         "a=sid b=http://x/;y",
		`pm.environment.set("a", "Bearer " + pm.response.json().token)`:                                  `sets "a"`,
		`var j = pm.response.json(); j = j.items.find(i => i.ok); pm.environment.set("a", j.id)`:         `sets "a"`,
		`var id = pm.response.json().id; id += 1; pm.environment.set("a", id)`:                           `sets "a"`,
		`pm.environment.set("a", pm.response.json().items.length); pm.globals.set("b", responseBody)`:    `sets "a" "b"`,
		`if (x) { pm.environment.set("a", "1") } pm.sendRequest(u); pm.request.headers.add({key: "k"});`: `sets "a"; sends or skips requests; changes the request`,
	} {
		script := ParseScript(code)
		var got []string
		for _, set := range script.Sets {
			got = append(got, set.Variable+"="+set.Path()+set.Header+set.Cookie+set.Text)
		}
		if got := strings.Join(got, " ") + script.Effects(); got != want {
			t.Errorf("%s\ngives %s, want %s", code, got, want)
		}
	}
}
