package capture

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
)

func TestParametersAreSentInTheirStyles(t *testing.T) {
	seen, _ := replay(t, `openapi: 3.0.3
servers: [{url: "https://{region}.shop.example/{base}/", variables: {region: {default: eu}, base: {default: v2}}}]
paths:
  /a/{word}/{label}{matrix}:
    parameters: [{in: path, name: word, example: "x/y z"}, {in: query, name: n, required: true, example: 1}]
    get:
      parameters:
        - {in: path, name: label, style: label, explode: true, example: [1, 2]}
        - {in: path, name: matrix, style: matrix, example: [3, 4]}
        - {in: query, name: n, required: true, example: [5, 6]}
        - {in: query, name: csv, required: true, explode: false, example: [a, "b&c"]}
        - {in: query, name: pipe, required: true, style: pipeDelimited, example: [a, b]}
        - {in: query, name: f, required: true, style: deepObject, example: {size: 7}}
        - {in: query, name: j, required: true, content: {application/json: {example: {a: 1}}}}
        - {in: query, name: optional, example: 1}
        - {in: header, name: X-Sizes, required: true, example: [8, "9\r\nX-Other: 1"]}`)
	expectSeen(t, seen, "GET /v2/a/x%2Fy%20z/.1.2;matrix=3,4?n=5&n=6&csv=a,b%26c&pipe=a%7Cb&f%5Bsize%5D=7&j=%7B%22a%22%3A%201%7D | X-Sizes: 8,9 X-Other: 1 | ")
}

func TestASloppySwaggerFileSendsFormsAndUploads(t *testing.T) {
	seen, warnings := replay(t, `{"basePath": "/api", "consumes": ["application/json"], "paths": {
		"/a": {"post": {"responses": {"200": {"$ref": "#/nowhere"}}, "parameters": [null,
			{"in": "Query", "name": "n", "required": "true", "type": "array", "items": {"type": "int"}, "x-example": [1, 2]},
			{"in": "formData", "name": "q", "required": true, "type": "string", "maxLength": "long", "default": "a b"}]}},
		"b": {"post": {"parameters": [{"$ref": "#/parameters/upload"}]}},
		"/c": {"post": {"parameters": [{"in": "body", "schema": {"properties": {"on": {"type": "boolean", "required": true}, "x": {"$ref": "#/lost"}}}}]}},
	}, "parameters": {"upload": {"in": "formData", "name": "f", "type": "file", "required": true}}, "swagger": 2.0}`)
	const boundary = "chokepoint-boundary-5f1c9e"
	expectSeen(t, seen,
		"POST /api/a?n=1,2 | Content-Type: application/x-www-form-urlencoded | q=a%20b",
		"POST /api/b | Content-Type: multipart/form-data; boundary="+boundary+" | --"+boundary+
			"\r\nContent-Disposition: form-data; name=\"f\"; filename=\"example.txt\"\r\nContent-Type: application/octet-stream\r\n\r\nexample\r\n--"+boundary+"--\r\n",
		`POST /api/c | Content-Type: application/json | {"on": false}`)
	expectIn(t, warnings, "`maxLength`", `"#/lost" points at nothing`, "without `name` or `in`", "WRITES made-up data, in 3 requests")
}

func TestSecuritySchemesBecomeVariables(t *testing.T) {
	for schemes, want := range map[string]string{
		"a: {type: http, scheme: Bearer}, b: {type: http, scheme: basic}":                          "bearer: ${TOKEN}",
		"a: {type: mutualTLS}, b: {type: http, scheme: basic}":                                     "password: ${BASIC_PASSWORD}",
		"a: {type: apiKey, in: header, name: X-Key}":                                               "X-Key: ${X_KEY}",
		"a: {type: apiKey, in: query, name: k}":                                                    "path: /a?k=${K}",
		"a: {type: apiKey, in: cookie, name: sid}":                                                 "Cookie: sid=${SID}",
		`a: {type: apiKey, in: header, name: Authorization, description: 'Put "Token" first'}`:     "Authorization: Token ${TOKEN}",
		"a: {type: oauth2, flows: {password: {tokenUrl: login}}}":                                  "token_url: ${TARGET}/login",
		"a: {type: oauth2, flows: {clientCredentials: {tokenUrl: 'https://login.example/token'}}}": "token_url: ${TOKEN_URL}",
		"a: {type: oauth2, flows: {authorizationCode: {tokenUrl: 'https://login.example/token'}}}": "bearer: ${TOKEN}",
		"a: {type: mutualTLS}": "weight: 0 # it needs the security scheme a",
	} {
		got := importSpec(t, Options{}, unnamed("openapi: 3.1.0\nsecurity: [{a: []}, {b: []}]\npaths: {/a: {get: {}}}\ncomponents: {securitySchemes: {"+schemes+"}}"))
		expectIn(t, got.yaml, want)
	}
}

const shopSpec = `openapi: 3.0.3
servers: [{url: /api}]
security: [{token: []}]
components: {securitySchemes: {token: {type: http, scheme: bearer}}}
paths:
  /products/{product_id}: {get: {}, delete: {}}
  /products/popular: {get: {}}
  /products/search: {post: {}}
  /orders:
    post:
      requestBody:
        content:
          application/json:
            schema: {required: [productId, speed], properties: {productId: {type: integer}, speed: {enum: [Very Slow]}}}
  /orders/bulk-approve: {post: {}}
  /session/logOut: {get: {}}
  /tokens: {get: {}, post: {parameters: [{in: header, name: X-Otp, required: true}]}}
  /admin/stats: {get: {}}
  /me: {patch: {}}
  /prices: {put: {}}
  /old: {get: {deprecated: true}}
  /events: {get: {responses: {200: {content: {text/event-stream: {}}}}}}
`

func TestWhatMayHarmOrCannotWorkIsSwitchedOff(t *testing.T) {
	got := importSpec(t, Options{}, unnamed(shopSpec))
	if on, want := slices.Sorted(maps.Keys(got.on)), []string{"GET /api/products/popular", "GET /api/tokens", "POST /api/products/search"}; !slices.Equal(on, want) {
		t.Errorf("switched on %q, want %q", on, want)
	}
	expectIn(t, got.said, "may do harm (7)", "product_id (1), productid (1)")
	if strings.Contains(got.said, "WRITES") || strings.Contains(got.yaml, "X_OTP: ") {
		t.Errorf("requests that are off are warned of, or ask for a variable:\n%s%s", got.yaml, got.said)
	}

	got = importSpec(t, Options{Params: map[string]string{"product_id": "{{int 1 9}}", "productid": "4", "typo": "1"}}, unnamed(shopSpec))
	expectIn(t, got.on["GET /api/products/{product_id}"].Path+string(got.on["POST /api/orders"].Body), `/api/products/{{int 1 9}}{"productId": 4, `)
	expectIn(t, got.said, "WRITES made-up data, in 1 request:", "--param typo matches no")
	if _, on := got.on["DELETE /api/products/{product_id}"]; on {
		t.Error("a key switched a DELETE on")
	}
}

func TestALogGivesTheWeightsAndASpecTheBodies(t *testing.T) {
	var log strings.Builder
	for i := range 1000 {
		request := fmt.Sprintf("GET /api/products/%d", 1+i/10)
		if other := []string{"POST /api/orders", "POST /api/orders", "GET /api/session/logOut", "GET /api/extra"}; i%10 < len(other) {
			request = other[i%10]
		}
		fmt.Fprintf(&log, "192.0.2.1 - - [01/Mar/2025:10:00:00 +0000] \"%s HTTP/1.1\" 200 5 \"-\" \"app\"\n", request)
	}
	got := importSpec(t, Options{Anonymizer: anonymize.New(anonymize.Options{})}, unnamed(log.String()), unnamed(shopSpec))
	order, product := got.on["POST /api/orders"], got.on["GET /api/products/{product_id}"]
	if want := `{"productId": {{int 1 100}}, "speed": "Very Slow"}`; string(order.Body) != want || order.Weight != 20 || product.Weight != 60 || len(got.on) != 3 {
		t.Errorf("want 20%% of %s, 60%% of products and one more:\n%s", want, got.yaml)
	}
	expectIn(t, got.yaml, "bearer: ${TOKEN}")
	expectIn(t, got.said, "Only in the log, with 10% of the traffic: GET /api/extra.", "left out: GET /api/admin/stats", "10% of the traffic is switched off")
}

func TestAGivenKeyIsNeitherCreatedAgainNorRenamed(t *testing.T) {
	got := importSpec(t, Options{Params: map[string]string{"slug": "first"}}, unnamed(`openapi: 3.0.3
x-body: &body {content: {application/json: {schema: {properties: {slug: {type: string}, hidden: {type: boolean}, title: {type: string, maxLength: 3}}}}}}
paths: {/posts: {post: {requestBody: *body}}, "/posts/{slug}": {patch: {requestBody: *body}}}`))
	created, changed := got.on["POST /posts"], got.on["PATCH /posts/{slug}"]
	expectSeen(t, []string{string(created.Body), changed.Path, string(changed.Body)},
		`{"hidden": false, "slug": "x{{int 100000000 999999999}}", "title": "exa"}`, "/posts/first", `{"title": "exa"}`)
}

func TestAnIntegersExampleMayHaveAPoint(t *testing.T) {
	seen, _ := replay(t, `{"openapi": "3.0.3", "paths": {"/a/{id}": {"get": {"parameters": [
		{"in": "path", "name": "id", "schema": {"type": "integer", "example": 7.0}}]}}}}`)
	expectSeen(t, seen, "GET /a/7 | ")
}
