package sqltext

import (
	"strings"
	"testing"
)

func TestTagsAsEachStackWritesThem(t *testing.T) {
	const q = "SELECT * FROM t WHERE id IN (1, 2)"
	for sql, want := range map[string]Code{
		q + ` /*controller='cart',framework='django%3A5.2',route='%5Ecarts/%28%3FP%3Cpk%3E%5Cd%2B%29/%24',traceparent='00-ab-01'*/`: {Controller: "cart", Route: `^carts/(?P<pk>\d+)/$`},
		`/*callsite='shop/pricing.py:118',route='cart/<int:pk>/'*/ ` + q:                                                            {File: "shop/pricing.py", Line: 118, Route: "cart/<int:pk>/"},
		q + ` /*route='/carts/%%7Bid%%7D'*/;`:                                                                                       {Route: "/carts/{id}"},
		q + `; /*action='show',application='Shop',controller='carts',source_location='app%2Fmodels%2Fcart.rb%3A12%3Ain+%27Cart%23total%27'*/`: {
			Action: "show", Controller: "carts", File: "app/models/cart.rb", Line: 12, Function: "Cart#total",
		},
		q + " /* a note */ /*application:Shop,job:Mail::DigestJob,line:/app/jobs/digest.rb:7:in `perform'*/": {
			Job: "Mail::DigestJob", File: "/app/jobs/digest.rb", Line: 7, Function: "perform",
		},
		q + ` /*action='get+cart',controller='Cart',framework='spring'*/`:                        {Action: "get cart", Controller: "Cart"},
		q + `/*file='/app/Cart.php',line='31',url='%2Fcarts%2F7',user_email='a%40example.com'*/`: {File: "/app/Cart.php", Line: 31},
		q + ` /*file='src%2Fcart.ts%3A9%3A14',func_name='load'*/`:                                {File: "src/cart.ts", Line: 9, Function: "load"},
		q + ` /* action='main.cart',route='GET--%2Fcarts%2F%3Aid' */`:                            {Action: "main.cart", Route: "GET /carts/:id"},
		q + ` /*route='%2Fv2%2Fcarts%2F7%2Fa%40example.com%2F0b7e-41%3Ftoken%3Dabc'*/`:           {Route: "/v2/carts/:id/:id/:id"},
		q + ` /*route='/carts/:id?/items',action='%1B%5B2Jx'*/`:                                  {Route: "/carts/:id?/items", Action: "[2Jx"},
		q + ` /*action='show',controller='car`:                                                   {Action: "show"},
		q + ` /*action:show,controller:car`:                                                      {Action: "show"},
		q + ` /*job='` + strings.Repeat("é", 100) + `'*/`:                                        {Job: strings.Repeat("é", 60)},
		q + ` /* file: the customer's own */`:                                                    {},
		q + ` AND note = '/*route=''x''*/ /*job:y*/'`:                                            {},
	} {
		var p Parser
		if p.Parse(sql); p.Tags().Code() != want {
			t.Errorf("%s:\n got %+v\nwant %+v", sql, p.Tags().Code(), want)
		}
	}
}

func TestTagsCostNoMemoryAndIgnoreTheTrace(t *testing.T) {
	var p Parser
	read := func(sql string) Tags { p.Parse(sql); return p.Tags() }
	first := read(`SELECT 1 /*route='a',traceparent='00-1'*/`)
	if allocations := testing.AllocsPerRun(10, func() {
		if read(`SELECT 1 /*route='a',traceparent='00-2'*/`) != first {
			t.Error("the tags differ")
		}
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzAnyTextCanBeReadForPlanning(f *testing.F) {
	for _, sql := range []string{
		"UPDATE t a SET b = $1 FROM u WHERE c FOR UPDATE /*file='a:1'*/", "INSERT INTO t (a) VALUES (?) ON CONFLICT", "DELETE", "UPDATE", "; /*", "'\\", "",
		"WITH a AS (SELECT 1 FOR SHARE) INSERT INTO t SELECT", "SELECT ARRAY[? GROUP BY ?, ?) VALUES (?", "DECLARE FOR", "a ~~ ANY (", "SELECT $",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		var p Parser
		text, _ := p.Kept(sql, len(sql)+2)
		if code := p.Tags().Code(); len(code.Route) > maxTagLength || !strings.Contains(sql, "/*") && code != (Code{}) {
			t.Errorf("got %+v", code)
		}
		query := ReadQuery(sql)
		if reading, ok := query.Reading(); ok && Describe(reading.String()).Writes {
			t.Errorf("%q writes", reading)
		}
		query.ParameterNear(len(sql)/2, func(int) bool { return false })
		Number(text)
		Relations(sql)
		Patterns(sql)
	})
}
