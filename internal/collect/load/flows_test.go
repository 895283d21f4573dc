package load

import (
	"fmt"
	"math"
	"net/http"
	"testing"
)

func TestFlowsHaveTheSharesThatTheRecordingStates(t *testing.T) {
	virtual(t, func(t *testing.T) {
		paths := map[string]int{}
		e := piped(t, withAccounts(t, 1, `
flows:
  - {name: browse, weight: 6, requests: [/, "/items/{{id}}"]}
  - {name: buy, weight: 1, requests: [/, {path: /cart, capture: {id: n}}, "POST /pay/{{id}}"]}
  - {name: off, weight: 0, requests: /off}
  - {weight: 3, requests: /search}
`), func(w http.ResponseWriter, r *http.Request) {
			paths[r.URL.Path]++
			_, _ = w.Write([]byte(`{"n": 7}`))
		})
		s := measure(t, e, Step{Users: 1, Requests: 1800})
		want := map[string]float64{
			"GET / (browse)": 0.6, "GET /items/{{id}}": 0.6, "GET / (buy)": 0.1, "GET /cart": 0.1, "POST /pay/{{id}}": 0.1, "GET /search": 0.3,
		}
		equal(t, "names", len(e.Requests()), len(want))
		for _, info := range e.Requests() {
			if math.Abs(info.Weight-want[info.Name]) > 1e-9 || math.Abs(float64(s.byName[info.Name])-1000*info.Weight) > 5 {
				t.Errorf("%s has the weight %v, and was sent %d times in 1000 passes", info.Name, info.Weight, s.byName[info.Name])
			}
		}
		// What one flow captures does not replace the column in another.
		equal(t, "paths", fmt.Sprint(len(paths), paths["/items/u1"] > 0, paths["/pay/7"] > 0), "5 true true")
	})
}

func TestEachSourceOfACapture(t *testing.T) {
	const page = `<meta name=csrf-token content=meta><p class=n> order-<b>42</b> </p><a class=next href="/2?a=1&amp;b=2">more</a>
<INPUT TYPE=hidden VALUE='in&#43;put' NAME=csrf><input name=empty value=""> order-77`
	for source, want := range map[string]string{
		`{html: 'input[name=csrf]'}`:                   "<in+put>",
		`{html: 'input[name=empty]'}`:                  "<>",
		`{html: 'meta[name="csrf-token"]'}`:            "<meta>",
		`{html: p.n}`:                                  "<order-42>",
		`{html: a.next, attribute: HREF}`:              "</2?a=1&b=2>",
		`{pattern: 'order-(\d+)'}`:                     "<77>",
		`{pattern: 'order-\d+'}`:                       "<order-77>",
		`{header: Location, pattern: '/orders/(\d+)'}`: "<9>",
		`{cookie: XSRF}`:                               "<a+b=>",
		`{html: form}`:                                 "the reply has no element form to capture as v",
		`{html: p, attribute: id}`:                     "no element p with the attribute id",
		`{cookie: gone}`:                               "no cookie gone",
		`{pattern: '(x)?order'}`:                       "no text that matches (x)?order",
		`{html: form}}, headers: {X-Coding: br`:        `compressed as "br"`,
	} {
		virtual(t, func(t *testing.T) {
			var got string
			e := piped(t, withAccounts(t, 1, "flow: [{capture: {v: "+source+"}}, {headers: {X-Got: '<{{v}}>'}}]"), func(w http.ResponseWriter, r *http.Request) {
				got = r.Header.Get("X-Got")
				w.Header()["Content-Encoding"] = r.Header["X-Coding"]
				w.Header()["Set-Cookie"] = []string{"XSRF=old", "XSRF=a+b%3D; Path=/elsewhere", "gone=; Max-Age=0"}
				w.Header().Set("Location", "/orders/9/")
				_, _ = w.Write([]byte(page))
			})
			replies, err := e.Check(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			contains(t, got+replies[0].Error, want)
		})
	}
}
