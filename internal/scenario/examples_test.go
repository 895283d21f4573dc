package scenario_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/chokepoint/chokepoint/internal/collect/load"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

// shop serves the routes of the examples, and refuses a body that is not JSON.
func shop() http.Handler {
	routes := http.NewServeMux()
	reply := func(pattern string, status int, body string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if sent, _ := io.ReadAll(r.Body); len(sent) > 0 && !json.Valid(sent) && r.Header.Get("Content-Type") == "application/json" {
				http.Error(w, "not JSON", http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/orders/7")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	reply("POST /protocol/openid-connect/token", http.StatusOK, `{"access_token":"t","token_type":"Bearer","expires_in":60}`)
	reply("GET /tenants/{tenant}/orders", http.StatusOK, `[]`)
	reply("POST /tenants/{tenant}/orders", http.StatusCreated, `{}`)
	reply("POST /orders", http.StatusCreated, `{"order":{"id":7}}`)
	reply("PUT /orders/7/payment", http.StatusOK, `{}`)
	reply("GET /orders/{id}", http.StatusOK, `{"state":"paid"}`)
	reply("GET /login", http.StatusOK, `<input name="csrf" value="before">`)
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("csrf") == "before" {
			http.SetCookie(w, &http.Cookie{Name: "csrftoken", Value: "after"})
			http.Redirect(w, r, "/", http.StatusFound)
		}
	})
	return routes
}

// A generic decoder cannot hold an unquoted {{name}}, whose key is a mapping.
var bareTemplate = regexp.MustCompile(`: (\{\{\w+\}\})`)

func TestExamplesFitTheSchemaAndRun(t *testing.T) {
	server := httptest.NewServer(shop())
	defer server.Close()
	schema, err := jsonschema.NewCompiler().Compile("../../docs/scenario.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	if schema.Validate(map[string]any{"load": map[string]any{"duration": 10}}) == nil {
		t.Error("the schema accepts a duration without a unit")
	}
	paths, _ := filepath.Glob("../../examples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			text, err := os.ReadFile(path)
			must(err)
			var document any
			must(yaml.Unmarshal(bareTemplate.ReplaceAll(text, []byte(`: "$1"`)), &document))
			must(schema.Validate(document))

			s, err := scenario.Read(path, func(string) (string, bool) { return server.URL, true })
			must(err)
			must(s.Validate())
			engine, err := load.New(load.Config{Scenario: s, Targets: []string{server.URL}})
			must(err)
			defer engine.Close()
			replies, err := engine.Check(t.Context())
			must(err)
			if len(replies) != len(s.Setup)+len(s.Requests) {
				t.Errorf("%d replies to %d requests", len(replies), len(s.Requests))
			}
			for _, reply := range replies {
				if reply.Error != "" {
					t.Errorf("%s: %s", reply.Name, reply.Error)
				}
			}
		})
	}
}
