package capture

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// specImport is what a user gets: the file, what they are told, and the requests that are on.
type specImport struct {
	yaml, said string
	on         map[string]scenario.Request
}

func importSpec(t *testing.T, options Options, files ...File) specImport {
	t.Helper()
	imported, err := ImportFiles(files, options)
	if err != nil {
		t.Fatal(err)
	}
	got := specImport{string(imported.YAML), strings.Join(append(imported.Notes, imported.Warnings...), "\n"), map[string]scenario.Request{}}
	if options.Anonymizer != nil {
		got.said += options.Anonymizer.Report()
	}
	if imported.Off == imported.Requests {
		return got
	}
	s, err := scenario.Parse("imported", imported.YAML, "", func(string) (string, bool) { return "http://localhost", true })
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, imported.YAML)
	}
	for _, r := range s.Requests {
		got.on[r.Name] = r
	}
	return got
}

func unnamed(text string) File { return File{Content: strings.NewReader(text)} }

func expectIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func withBody(schema, named string) string {
	return "openapi: 3.1.0\npaths: {/a: {post: {requestBody: {content: {application/json: {schema: " + schema + "}}}}}}\n" +
		"components: {schemas: {" + named + "}}\n"
}

func named3(name string) string { return "{$ref: '#/components/schemas/" + name + "'}" }

func TestABodyIsTheLeastThatItsSchemaAllows(t *testing.T) {
	pets := "Pet: {discriminator: {propertyName: kind, mapping: {kitty: '#/components/schemas/Cat'}}, properties: {kind: {type: string}}, " +
		"oneOf: [" + named3("Cat") + ", " + named3("Dog") + "]}, Cat: {allOf: [" + named3("Pet") + "]}, " +
		"Dog: {allOf: [" + named3("Pet") + "], required: [barks], properties: {barks: {type: boolean}}}"
	for _, c := range []struct{ schema, named, want string }{
		{"{type: integer, minimum: 10, multipleOf: 4}", "", "12"},
		{"{type: integer, minimum: 10, exclusiveMinimum: true}", "", "11"},
		{"{type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}", "", "0.5"},
		{"{type: number, minimum: 1.1, multipleOf: 0.1}", "", "1.1"},
		{"{type: integer, maximum: -3}", "", "-3"},
		{"{type: ['null', string], minLength: 9}", "", `"examplexx"`},
		{"{type: string, pattern: '^[A-Z]{2}-\\d{3,5}$'}", "", `"AA-111"`},
		{"{type: string, format: date-time}", "", `"{{now}}"`},
		{"{const: 7}", "", "7"},
		{"{type: string, enum: [a, b], default: b}", "", `"b"`},
		{"{type: string, enum: [a, b], example: c}", "", `"a"`},
		{"{type: integer, example: '5', default: 6}", "", "5"},
		{"{type: integer, example: 12345678901234567891}", "", "12345678901234567891"},
		{"{type: integer, maximum: 3, example: 5}", "", "1"},
		{"{type: string, example: 2025-03-01}", "", `"2025-03-01"`},
		{"{type: string, example: '{{x}} ${y}'}", "", `"{{{{x}} ${y}"`},
		{"{type: array, minItems: 2, uniqueItems: true, items: {enum: [x, y]}}", "", `["x", "y"]`},
		{"{prefixItems: [{type: boolean}, {const: z}]}", "", `[false, "z"]`},
		{"{anyOf: [{type: 'null'}, {type: integer}]}", "", "1"},
		{"{required: [a, b], properties: {a: {type: boolean}, b: {readOnly: true}, c: {type: string}, d: {example: 3}}}", "", `{"a": false, "d": 3}`},
		{"{properties: {id: {type: integer}, note: {type: string}, size: {type: integer, default: 9}}}", "", `{"note": "example"}`},
		{"{properties: {id: {readOnly: true}}, example: {id: 1, name: rex}}", "", `{"name": "rex{{int 100000000 999999999}}"}`},
		{"{allOf: [" + named3("A") + ", {required: [n], properties: {n: {minimum: 5}}}]}", "A: {properties: {n: {type: integer}}}", `{"n": 5}`},
		{"{$ref: '#/components/schemas/A', minimum: 4}", "A: {type: integer}", "4"},
		{named3("Pet"), pets, `{"kind": "kitty"}`},
		{named3("Dog"), pets, `{"barks": false, "kind": "Dog"}`},
		{named3("A"), "A: {required: [more], properties: {more: {type: array, items: " + named3("A") + "}}}", `{"more": []}`},
		{named3("A"), "A: {required: [next], properties: {next: {oneOf: [" + named3("A") + ", {type: boolean}]}}}", `{"next": false}`},
		{named3("A"), "A: {allOf: [" + named3("A") + "], type: boolean}", "false"},
	} {
		got := importSpec(t, Options{}, unnamed(withBody(c.schema, c.named)))
		if body := string(got.on["POST /a"].Body); body != c.want {
			t.Errorf("%s gives %s, want %s\n%s", c.schema, body, c.want, got.yaml)
		}
	}
}

func TestASchemaWithoutEndIsSwitchedOff(t *testing.T) {
	var doubling, choosing []string
	for i := range 30 {
		next := named3(fmt.Sprint("S", i+1))
		doubling = append(doubling, fmt.Sprintf("S%d: {required: [a, b], properties: {a: %s, b: %[2]s}}", i, next))
		choosing = append(choosing, fmt.Sprintf("S%d: {required: [a], properties: {a: {oneOf: [%s, %[2]s]}}}", i, next))
	}
	for named, want := range map[string]string{
		"S0: {required: [a], properties: {a: " + named3("S0") + "}}": "requires itself",
		"S0: " + named3("S1") + ", S1: " + named3("S0"):              "leads back to itself",
		"S0: {type: array, minItems: 1e12}":                          "limit of 20000 values",
		"S0: {type: string, minLength: 1e12}":                        "limit of 20000 values",
		strings.Join(doubling, ", ") + ", S30: {}":                   "limit of 20000 values",
		strings.Join(choosing, ", "):                                 "limit of 20000 values",
	} {
		got := importSpec(t, Options{}, unnamed(withBody(named3("S0"), named)))
		expectIn(t, got.yaml, "weight: 0", want)
		expectIn(t, got.said, "every request is switched off")
	}
}

func TestABadSpecIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"swaggerVersion": "1.2"}`:                                              "convert it to version 2",
		"openapi: 3.0.0\npaths: {}":                                              "no operation",
		"{\"openapi\": \"3.0.0\",\n\"paths\": {":                                 "line 2: the JSON is cut short",
		"openapi: 3.0.0\npaths: [\n":                                             "not valid YAML",
		"openapi: 3.0.0\nx: &a [*a]":                                             "limit of 200 levels",
		"openapi: 3.0.0\n---\nopenapi: 3.0.0\n":                                  "a second YAML document",
		`{"paths": ` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}": "limit of 200 levels",
	} {
		if _, err := Import(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestARefReachesOnlyTheSpecsFolder(t *testing.T) {
	var fetched atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer server.Close()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"outside.yaml": "const: LEAK", "api/.env": "const: LEAK", "api/parts/a.yaml": "A: {$ref: '../b.json'}", "api/b.json": `{"const": 42}`,
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../outside.yaml", filepath.Join(dir, "api/link.yaml")); err != nil {
		t.Skip(err)
	}
	for ref, want := range map[string]string{
		"parts/a.yaml#/A":                  `body: "42"`,
		server.URL + "/a.json?token=LEAK":  "never fetched",
		server.URL[len("http:"):] + "/a":   "never fetched",
		"file://" + dir + "/outside.yaml":  "never fetched",
		"../outside.yaml":                  "leaves the spec's folder",
		"%2e%2e/outside.yaml":              "leaves the spec's folder",
		filepath.Join(dir, "outside.yaml"): "leaves the spec's folder",
		"link.yaml":                        "no such file",
		".env":                             "only .json, .yaml and .yml",
	} {
		for _, text := range []string{
			withBody("{$ref: '"+ref+"'}", ""),
			"swagger: '2.0'\npaths: {/a: {post: {parameters: [{in: body, name: b, schema: {$ref: '" + ref + "'}}]}}}",
		} {
			path := filepath.Join(dir, "api/spec.yaml")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			got := importSpec(t, Options{}, File{path, strings.NewReader(text)})
			if expectIn(t, got.yaml, want); strings.Contains(got.yaml+got.said, "LEAK") {
				t.Errorf("%s leaks:\n%s%s", ref, got.yaml, got.said)
			}
		}
	}
	if fetched.Load() > 0 {
		t.Errorf("%d $refs were fetched", fetched.Load())
	}
}

func TestASpecsExamplesAreAnonymisedButItsEnumsAreNot(t *testing.T) {
	const text = `openapi: 3.0.3
servers: [{url: "https://ann:hunter22@shop.example/v1"}]
paths:
  /customers/{id}:
    get: {parameters: [{in: path, name: id, required: true, example: 48213}]}
  /customers:
    post:
      parameters:
        - {in: query, name: api_key, required: true, example: sk_live_4eC39Hq}
        - {in: header, name: X-Owner, required: true, schema: {default: roe@corp.test}}
      requestBody:
        content:
          application/json:
            schema: {properties: {tier: {enum: [Platinum Quokka]}, code: {type: string, pattern: "^ZQ[0-9]{6}$"}}}
            example: {tier: Platinum Quokka, code: ZQ550123, contact: Ann Roe, password: hunter22, notes: {roe@corp.test: 2}}`
	got := importSpec(t, Options{Anonymizer: anonymize.New(anonymize.Options{})}, unnamed(text))
	for _, private := range []string{"hunter22", "48213", "sk_live", "corp.test", "Ann Roe", "550123"} {
		if strings.Contains(got.yaml+got.said, private) {
			t.Errorf("%s is in\n%s%s", private, got.yaml, got.said)
		}
	}
	expectIn(t, got.yaml, `"tier": "Platinum Quokka"`, `"code": "ZQ`, "api_key=${API_KEY}", "/v1/customers/{{customers_id}}")

	got = importSpec(t, Options{}, unnamed(text))
	expectIn(t, got.yaml, "/v1/customers/48213", "Ann Roe", "api_key=${API_KEY}")
	expectIn(t, got.said, "do not share")
}
