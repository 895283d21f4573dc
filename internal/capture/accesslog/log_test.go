package accesslog

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chokepoint/chokepoint/internal/anonymize"
	"github.com/chokepoint/chokepoint/internal/capture/draft"
)

// imported returns the scenario with the anonymiser's report as its last note.
func imported(options Options, guide Guide, files ...string) (*draft.Written, error) {
	if options.Anonymizer == nil {
		options.Anonymizer = anonymize.New(anonymize.Options{})
	}
	log := New(options)
	for _, file := range files {
		if err := log.Read("a.log", strings.NewReader(file)); err != nil {
			return nil, err
		}
	}
	var d draft.Draft
	if err := log.Fill(&d, guide); err != nil {
		return nil, err
	}
	written, err := d.Write(options.Anonymizer)
	if err == nil {
		written.Notes = append(written.Notes, options.Anonymizer.Report())
	}
	return written, err
}

// printed returns all that the user would see.
func printed(t *testing.T, options Options, guide Guide, files ...string) string {
	t.Helper()
	written, err := imported(options, guide, files...)
	if err != nil {
		t.Fatal(err)
	}
	return string(written.YAML) + strings.Join(slices.Concat(written.Notes, written.Warnings), "\n")
}

func logLine(second int, request string, status int) string {
	return fmt.Sprintf(`203.0.113.9 - - [05/Mar/2025:10:%02d:%02d +0000] "%s HTTP/1.1" %d 5 "-" "curl"`+"\n", second/60%60, second%60, request, status)
}

// lines logs n requests, the ith of which is request(i).
func lines(n int, request func(i int) string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(logLine(i, request(i), 200))
	}
	return out.String()
}

func repeated(n int, request string) string { return lines(n, func(int) string { return request }) }

// word gives a different run of letters for each number. All start with "zq".
func word(i int) string { return fmt.Sprintf("zq%c%c%c", 'g'+i%20, 'g'+i/20%20, 'g'+i/400%20) }

func expect(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

var pathLine = regexp.MustCompile(`(?m)^    path: (.*)$`)

func TestPathsFoldIntoRoutesWithoutTheirValues(t *testing.T) {
	each := func(n int, format string, value func(int) any) string {
		return lines(n, func(i int) string { return "GET " + fmt.Sprintf(format, value(i)) })
	}
	slug := func(i int) any { return word(i) }
	for _, c := range []struct{ name, log, paths string }{
		{"numbers", each(3000, "/orders/%v.json", func(i int) any { return 48213 + i }), "/orders/{{int 48220 51210}}.json"},
		{"one id", repeated(50, "GET /orders/48213"), "/orders/{{order_id}}"},
		{"a stray number", each(500, "/orders/%v", func(i int) any { return 1 + i }) + repeated(1, "GET /orders/48213000"), "/orders/{{int 1 500}}"},
		{"UUIDs", each(50, "/carts/48213000-0000-4000-8000-%012x/items", func(i int) any { return i }), "/carts/{{cart_id}}/items"},
		{"hashes", each(50, "/blobs/48213%07x", func(i int) any { return i }), "/blobs/{{blob_key}}"},
		{"dates", each(9, "/reports/2025-03-0%v", func(i int) any { return i + 1 }), "/reports/{{report_date}}"},
		{"phone numbers", each(50, "/calls/49148213%03d", func(i int) any { return i }), "/calls/{{call_key}}"},
		{"slugs beside a word", each(40, "/products/%v", slug) + repeated(50, "GET /products/search"), "/products/search /products/{{product_key}}"},
		{"one user", repeated(50, "GET /users/zqann/posts") + repeated(9, "GET /users/me"), "/users/{{user_key}}/posts /users/me"},
		{"addresses", repeated(50, "GET /find/zqann%40mail.test"), "/find/{{find_key}}"},
		{"names at the root", each(400, "/%v/wall", slug), "/{{key}}/wall"},
		{"a rare word", repeated(500, "GET /team/roster") + repeated(3, "GET /team/zqann"), "/team/roster"},
		{"scanners that were answered", repeated(3000, "GET /invoices") + each(200, "/%v", slug), "/invoices"},
		{"a number within its owner", lines(900, func(i int) string { return fmt.Sprintf("GET /shops/%d/orders/%d", i%9+1, i+1) }),
			"/shops/{{shop_id}}/orders/{{order_id}}"},
		{"numbers that vary apart", lines(900, func(i int) string { return fmt.Sprintf("GET /shops/%d/days/%d", i%9+1, i%10+1) }),
			"/shops/{{int 1 9}}/days/{{int 1 10}}"},
		{"choices and ranges", lines(600, func(i int) string {
			return fmt.Sprintf("GET /list?utm_source=zq&status=%s&page=%d&_=48213%d", []string{"open", "open", "paid"}[i%3], i%5+1, i)
		}), "/list?page={{int 1 5}}&status=open /list?page={{int 1 5}}&status=paid"},
		{"search terms", each(50, "/list?q=%v", slug) + repeated(1, "GET /list?q=a&zqann"), "/list?q={{q}}"},
		{"credentials", repeated(50, "GET /reset-password/zq48213;jsessionid=zq?api_key=zq&next=%2Fa%3Ftoken%3Dzq"),
			"/reset-password/${RESET_PASSWORD_KEY}?api_key=${API_KEY}&next=${NEXT}"},
		{"a password within a link", repeated(50, "GET /a?next=https%3A%2F%2Fzq%3Azq%40shop.test"), "/a?next=${NEXT}"},
		{"a round id among its neighbours", lines(90, func(i int) string { return fmt.Sprintf("GET /orders/%d", 48213370+i%3) }), "/orders/{{order_id}}"},
		{"a few numbers far apart", lines(90, func(i int) string { return fmt.Sprintf("GET /a?zip=%d", 48213+i%9*5003) }), "/a?zip={{zip}}"},
		{"templates", repeated(50, "GET /a/{{zq}}/${zq}"), "/a/{{a_key}}/{{key}}"},
	} {
		got := printed(t, Options{}, Guide{}, c.log)
		var paths []string
		for _, match := range pathLine.FindAllStringSubmatch(got, -1) {
			paths = append(paths, match[1])
		}
		if strings.Join(paths, " ") != c.paths || strings.Contains(got, "zq") || strings.Contains(got, "48213") || strings.Contains(got, "203.0") {
			t.Errorf("%s: want %s and no value in\n%s", c.name, c.paths, got)
		}
	}
}

func TestTheUserAndAGuideCorrectTheFolding(t *testing.T) {
	log := repeated(50, "GET /users/nearby") + repeated(50, "GET /shops/zqann") + repeated(100, "POST /shops")
	corrected := anonymize.New(anonymize.Options{Keep: []string{"=nearby"}, Replace: []string{"=zqann"}})
	expect(t, printed(t, Options{Anonymizer: corrected}, Guide{}, log), "path: /users/nearby", "path: /shops/{{shop_key}}")
	guide := Guide{Paths: []string{"/users/nearby", "/shops/{shopName}"}, Complete: func(Route, *draft.Request) bool { return true }}
	expect(t, printed(t, Options{}, guide, log), "path: /users/nearby", "path: /shops/{{shop_name}}", "path: /shops\n    weight: 50\n")
	expect(t, printed(t, Options{}, Guide{Paths: []string{"/shops/{repo}"}}, log), "path: /shops/{{repo}}")
	expect(t, printed(t, Options{}, Guide{Paths: []string{"/shops/{slug}"}}, log), "path: /shops/{{shop_key}}")
}

func TestWhatIsLeftOutIsCountedAndSaid(t *testing.T) {
	first := repeated(180, "GET /orders") + strings.Repeat(logLine(7, "GET /orders", 503), 20) + repeated(150, "POST /orders") +
		"2025/03/05 10:00:07 [error] 7#7: *1 open() failed, request: \"GET /zq HTTP/1.1\", host: \"zq\"\n\n" + combinedLine[:55] + "\nzq\n"
	second := repeated(50, "DELETE /orders/7") + repeated(5, "GET /app.css?v=1") + repeated(4, "GET /api/health") + logLine(0, "GET /zq.php", 404) +
		strings.Replace(logLine(0, "GET /", 200), "curl", "kube-probe/1.31", 1) + logLine(0, `\x16\x03\x01`, 400) + logLine(0, "OPTIONS /orders", 204)
	got := printed(t, Options{}, Guide{}, first, strings.ReplaceAll(second, "\n", "\r"))
	expect(t, got, "# The mix of 400 requests in 3m0s.", "# Peak rate: 23/s in the busiest second, 3.17/s in the busiest minute.",
		"5 for static files, 5 by probes, 2 refused (404 and other 4xx), 1 preflights",
		"weight: 50\n", "weight: 0 # the log lacks its body; add one, and set 37.5", "weight: 0 # it deletes data; to send it, set 12.5",
		"# Warning: 50% of the traffic is switched off", "a.log: 2 lines could not be read, the first at line 353", "1 line of the server's own")
	if strings.Contains(got, "zq") {
		t.Errorf("a skipped line is quoted in\n%s", got)
	}
}

func TestAnOverlongLineCountsOnce(t *testing.T) {
	log := repeated(2, "GET /a") + strings.Repeat("x", 3*maxLineBytes+5) + "\nx\n" + strings.TrimSpace(repeated(3, "GET /a"))
	expect(t, printed(t, Options{}, Guide{}, log), "The mix of 5 requests", "2 lines could not be read, the first at line 3")
}

func TestOneHostIsTakenUnlessAllAreAskedFor(t *testing.T) {
	log := strings.Repeat("a.test:443 "+logLine(0, "GET /one", 200), 3) + "b.test:80 " + logLine(0, "GET /two", 200)
	expect(t, printed(t, Options{}, Guide{}, log), "/one\n    weight: 100", "1 to other hosts", "of a.test (3), b.test (1)", "Peak rate: 3/s")
	expect(t, printed(t, Options{Host: "https://B.test/"}, Guide{}, log), "/two\n    weight: 100")
	expect(t, printed(t, Options{Host: AllHosts}, Guide{}, log), "/two\n    weight: 25", "Peak rate: 4/s")
}

func TestAFileOfMostlyOtherLinesIsRefusedWithItsLikelyFormat(t *testing.T) {
	const iis = "2025-03-05 10:00:07 10.0.0.1 GET /zq - 443 - 203.0.113.9 curl 200 0 0 3\n"
	for log, want := range map[string]string{
		"#Fields: date time\n" + iis:    "no line is a request; it looks like a W3C extended log",
		combinedLine + "\n" + iis + iis: "2 of 3 lines cannot be read, the first at line 2; it looks like a W3C",
		`haproxy[1]: 10.0.1.2:33317 [05/Mar/2025:10:00:07.655] web app/a 10/0/30/69/109 200 2750 - - ---- 1/1/1/1/0 0/0 "GET /zq HTTP/1.1"`: "HAProxy",
		"2025/03/05 10:00:07 [error] 7#7: zq\n":   "error log",
		"10:00:07 | zq | 3 ms\n":                  "a log of another kind",
		"[\n  {\n    \"path\": \"/zq\"\n  }\n]":   "a JSON array",
		"2025-03-05 10:00:07 UTC [7] LOG:  zq\n":  "PostgreSQL",
		`{"verb":"GET"}` + "\n" + `{"verb":"zq"}`: "JSON lines without a method",
		logLine(0, "GET /zq.png", 200):            "no request to import. Requests skipped: 1 for static files",
	} {
		if _, err := imported(Options{}, Guide{}, log); !Recognises([]byte(log)) || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "zq") {
			t.Errorf("%s: recognised %v, %v", want, Recognises([]byte(log)), err)
		}
	}
	for _, other := range []string{`{"log":{"entries":[]}}`, "curl http://shop.test -d '\n" + combinedLine + "'"} {
		if Recognises([]byte(other)) {
			t.Errorf("%s is taken for a log", other)
		}
	}
}

func TestAFileOfKeysKeepsTheSkewAndThePairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	log := lines(2000, func(i int) string {
		order := random.IntN(500) * min(i%4, 1)
		return fmt.Sprintf("GET /users/%s%%2C+/orders/%d?q=a+%s", word(order%50), order, word(i))
	})
	var keys strings.Builder
	got := printed(t, Options{Keys: &keys, KeysPath: "keys.csv"}, Guide{}, log)
	expect(t, got, "data: keys.csv", "path: /users/{{user_key}}/orders/{{order_id}}?q={{q}}")
	rows, err := csv.NewReader(strings.NewReader(keys.String())).ReadAll()
	if err != nil || strings.Join(rows[0], " ") != "user_key order_id q" || strings.Contains(got, "zq") {
		t.Fatalf("%v, %.80s, %s", err, &keys, got)
	}
	hot := 0
	for _, row := range rows[1:] {
		var order int
		if _, err := fmt.Sscan(row[1], &order); err != nil || row[0] != word(order%50)+",+" || !strings.HasPrefix(row[2], "a zq") {
			t.Fatalf("the row %q was not in the log", row)
		}
		if order == 0 {
			hot++
		}
	}
	if percent := 100 * hot / (len(rows) - 1); percent != 25 {
		t.Errorf("the hottest key has %d%% of the rows, want 25%%", percent)
	}
}

func TestKeysAreAskedForOnlyWhereTheyMatter(t *testing.T) {
	log := repeated(1000, "GET /a") + repeated(6, "GET /users/zqann") + repeated(50, "PUT /members/zqann")
	if got := printed(t, Options{}, Guide{}, log); strings.Contains(got, "KEYS") || !strings.Contains(got, "weight: 0 # its keys cannot be made up") {
		t.Error(got)
	}
	expect(t, printed(t, Options{}, Guide{}, log, repeated(50, "GET /users/zqbob")), "data: ${KEYS}", "with the columns user_key, whose")
}
