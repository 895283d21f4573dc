package draft

import (
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

func TestATokenGoesAndTheRestOfItsURLStays(t *testing.T) {
	for text, want := range map[string]string{
		"/a;jsessionid=hunter2/b?page=2": "/a;jsessionid=${JSESSIONID}/b?page=2",
		"/a;v=1?token=hunter2&page=2":    "/a;v=1?token=${TOKEN}&page=2",
		"/a?pass=hunter2;x&passenger=2":  "/a?pass=${PASS}&passenger=2",
		"/a?next=%2Fb%3Ftoken%3Dhunter2": "/a?next=${NEXT}",
		"/a?next=%2Fb%3Fpage%3D2":        "/a?next=%2Fb%3Fpage%3D2",
	} {
		var d Draft
		if got := d.spell(d.hideTokens(text)); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestMarksOutliveTheAnonymizerAndLiteralTextIsEscaped(t *testing.T) {
	var d Draft
	id, password := d.Template("int 1 9"), d.Variable("password", "the password")
	d.Variable("unused", "nothing")
	d.Requests = []Request{{
		Method: "POST", Path: "/users/" + id + "/order-" + id + ".json?token=" + d.Template("csrf") + "&api_key=hunter2",
		Headers: []scenario.Header{{Name: "Authorization", Value: "Bearer " + d.Template("jwt")}, {Name: "X-Api-Key", Value: "hunter2" + id}},
		Body:    []byte(`{"n":` + id + `,"password":"` + password + `","name":"Hunter2 ` + id + `","a":"{{x}}","b":"$` + password + `"}`),
		Off:     "no\nbody",
	}}
	anonymizer := anonymize.New(anonymize.Options{})
	written, err := d.Write(anonymizer)
	if err != nil {
		t.Fatal(err)
	}
	got := string(written.YAML)
	for _, want := range []string{
		"/users/{{int 1 9}}/", "-{{int 1 9}}.json?token={{csrf}}&api_key=${API_KEY}", "Bearer {{jwt}}", "X-Api-Key: ${X_API_KEY}",
		`{"n":{{int 1 9}},"password":"${PASSWORD}",`, ` {{int 1 9}}","a":"{{{{x}}","b":"${DOLLAR:-$}${PASSWORD}"}`, "weight: 0 # no body",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
	all := strings.ToLower(got + anonymizer.Report())
	if strings.Contains(all, "hunter2") || strings.Contains(all, "unused") || d.HasMark(all) {
		t.Errorf("a secret, an unused variable or a mark is in\n%s", all)
	}
}

func TestNoInputNamesAVariableThatIsSetForOtherEnds(t *testing.T) {
	var d Draft
	d.Requests = []Request{{
		Method: "GET", Path: "/a?pwd=x&target=%2Fb%3Ftoken%3Dx&aws_secret_access_key=x&pgpassword=x&owner=" + d.ExactVariable("USER", "as given"),
	}}
	written, err := d.Write(nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = "?pwd=${IMPORTED_PWD}&target=${IMPORTED_TARGET}&aws_secret_access_key=${IMPORTED_AWS_SECRET_ACCESS_KEY}" +
		"&pgpassword=${IMPORTED_PGPASSWORD}&owner=${USER}"
	if !strings.Contains(string(written.YAML), want) {
		t.Errorf("no %s in\n%s", want, written.YAML)
	}
}

func TestMessagesHaveNoControlCharacters(t *testing.T) {
	const name = "a\x1b[2Jb"
	d := Draft{Notes: []string{"list:\n" + name}, Warnings: []string{name}}
	d.Requests = []Request{{Method: "GET", Path: "/" + d.Variable("x", name)}}
	written, err := d.Write(nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := written.Notes[0] + written.Warnings[0] + written.Variables[1].Meaning; got != "list:\na[2Jba[2Jba[2Jb" {
		t.Errorf("got %q", got)
	}
}

func TestARequestThatIsOffAsksForNoVariable(t *testing.T) {
	key := []scenario.Header{{Name: "X-Api-Key", Value: "x"}}
	d := Draft{Requests: []Request{
		{Method: "DELETE", Path: "/a?signature=x", Headers: key, Off: "it deletes"}, {Method: "GET", Path: "/a", Headers: key},
	}}
	written, err := d.Write(nil)
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for _, v := range written.Variables {
		env[v.Name] = "http://service.test"
	}
	parse := func(text string) error {
		_, err := scenario.Parse("s.yaml", []byte(text), "", func(name string) (string, bool) { return env[name], env[name] != "" })
		return err
	}
	if err := parse(string(written.YAML)); err != nil || len(env) != 2 {
		t.Errorf("with %v: %v", env, err)
	}
	if err := parse(strings.Replace(string(written.YAML), "weight: 0", "weight: 1", 1)); err == nil || !strings.Contains(err.Error(), "SIGNATURE is not set") {
		t.Errorf("switched on: %v", err)
	}
}
