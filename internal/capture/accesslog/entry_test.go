package accesslog

import (
	"strconv"
	"testing"
)

const (
	combinedLine = `203.0.113.9 - ann [05/Mar/2025:11:00:07 +0100] "GET /a/7?b=1 HTTP/1.1" 201 512 "-" "curl/8.5"`
	lineSecond   = 1741168807
)

func TestEveryFormatGivesTheSameRequest(t *testing.T) {
	const shop = "shop.test"
	for _, c := range []struct{ name, line, host string }{
		{"combined", combinedLine, ""},
		{"common", `::1 - - [05/Mar/2025:10:00:07 +0000] "GET /a/7?b=1 HTTP/1.0" 201 -`, ""},
		{"a user in quotes", `::1 - "" [05/Mar/2025:10:00:07 +0000] "GET /a/7?b=1 HTTP/1.0" 201 -`, ""},
		{"vhost_combined", "Shop.test:443 " + combinedLine, shop},
		{"a host without a port", "shop.test " + combinedLine, shop},
		{"ingress-nginx", combinedLine + ` 412 0.003 [shop-web-80] [] 10.0.0.5:8080 512 0.003 201 5f0c`, ""},
		{"kubectl --prefix --timestamps", "[pod/web-1/nginx] 2025-03-05T10:00:07.1Z " + combinedLine, ""},
		{"docker compose", "web-1  | " + combinedLine, ""},
		{"containerd", "2025-03-05T10:00:07.1Z stdout F " + combinedLine, ""},
		{"syslog", "Mar  5 10:00:07 web.example nginx[71]: " + combinedLine, ""},
		{"Docker's file", `{"log":` + strconv.Quote(combinedLine+"\n") + `,"stream":"stdout","time":"2025-03-05T10:00:08Z"}`, ""},
		{"Envoy's text", `[2025-03-05T10:00:07.310Z] "GET /a/7?b=1 HTTP/2" 201 - 0 512 9 8 "10.0.0.1" "curl" "cc21" "shop.test" "10.0.2.1:80"`, shop},
		{"ALB", `h2 2025-03-05T10:00:07.186641Z app/web/50dc 203.0.113.9:2817 10.0.0.1:80 0.000 0.001 0.000 201 201 34 366 ` +
			`"GET https://shop.test:443/a/7?b=1 HTTP/2.0" "curl/8.5" - - arn:aws:elasticloadbalancing "Root=1-5" "-" "-" 0`, shop},
		{"Caddy", `{"level":"info","ts":1741168807.52,"logger":"http.log.access","msg":"handled request","request":{"method":"GET",` +
			`"host":"shop.test","uri":"/a/7?b=1","headers":{"User-Agent":["curl"]}},"status":201,"resp_headers":{"Status":["x"]}}`, shop},
		{"Traefik", `web | {"DownstreamStatus":201,"OriginStatus":0,"RequestHost":"shop.test","RequestMethod":"GET","RequestPath":"/a/7?b\u003d1",` +
			`"StartUTC":"2025-03-05T10:00:07.3Z","level":"info","msg":"","time":"2025-03-05T10:00:09Z"}`, shop},
		{"Istio", `{"authority":"shop.test:80","method":"GET","path":"/a/7?b=1","response_code":201,"start_time":"2025-03-05T10:00:07.310Z"}`, shop},
		{"Envoy Gateway", `{":authority":"shop.test","method":"GET","x-envoy-origin-path":"/a/7?b=1","response_code":"201","start_time":"2025-03-05T10:00:07Z"}`, shop},
		{"nginx's $request", `{ "time_local": "05/Mar/2025:10:00:07 +0000", "request": "GET /a/7?b=1 HTTP/1.1", "uri": "/index.php", "status": "201" }`, ""},
		{"nginx's $uri and $args", `{"msec":"1741168807.120","host":"shop.test","request_method":"get","uri":"/a/7","args":"b=1","status":201.0}`, shop},
	} {
		e, ok := new(parser).parse(c.line)
		e.agent, e.host = "", hostName(e.host)
		if want := (entry{method: "GET", target: "/a/7?b=1", host: c.host, status: 201, second: lineSecond}); !ok || e != want {
			t.Errorf("%s: %+v, %v", c.name, e, ok)
		}
		if !Recognises([]byte("starting\n" + c.line)) {
			t.Errorf("%s is not recognised", c.name)
		}
	}
}

func FuzzAnyLineIsReadOrRefused(f *testing.F) {
	for _, line := range []string{combinedLine, combinedLine[:50], `"\`, `{"log":"{\"log\":\"\"}"}`, `a [1741168807] "GET http://@ HTTP/1" 200`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if written, err := imported(Options{}, Guide{}, line); (written == nil) == (err == nil) {
			t.Errorf("%v, %v", written, err)
		}
	})
}
