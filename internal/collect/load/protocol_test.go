package load

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chokepoint/chokepoint/internal/record"
	"github.com/chokepoint/chokepoint/internal/scenario"
)

const emptyReply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// eachRequest calls reply after each request, until it returns false.
func eachRequest(reply func(conn net.Conn) bool) func(net.Conn) {
	return func(conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			request, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, request.Body)
			if !reply(conn) {
				return
			}
		}
	}
}

func TestEachShapeOfReply(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "Transfer-Encoding: chunked\r\n\r\n"
	large := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		method, reply string
		hangUp        bool
		bytes         int64
		failure       string
	}{
		"HEAD":            {method: "HEAD", reply: ok + "Content-Length: 500\r\n\r\n"},
		"204":             {reply: "HTTP/1.1 204 No Content\r\n\r\n"},
		"304":             {reply: "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"},
		"100 Continue":    {method: "POST", reply: "HTTP/1.1 100 Continue\r\n\r\n" + emptyReply},
		"ended by close":  {reply: ok + "\r\nhello", hangUp: true, bytes: 5},
		"HTTP/1.0":        {reply: "HTTP/1.0 200 OK\r\nContent-Length: 1\r\n\r\nx", hangUp: true, bytes: 1},
		"large":           {reply: ok + "Content-Length: 1048576\r\n\r\n" + large, bytes: 1 << 20},
		"large chunks":    {reply: ok + chunked + "100000;a=b\r\n" + large + "\r\n2\r\nhi\r\n0\r\nSum: 1\r\n\r\n", bytes: 1<<20 + 2},
		"long header":     {reply: ok + "X: " + large[:60_000] + "\r\nContent-Length: 0\r\n\r\n"},
		"body cut short":  {reply: ok + "Content-Length: 9\r\n\r\nhalf", hangUp: true, failure: record.ErrorReset},
		"chunk cut short": {reply: ok + chunked + "2\r\nhi\r\n", hangUp: true, failure: record.ErrorReset},
		"garbage":         {reply: "\x89PNG without a line end", failure: record.ErrorProtocol},
		"bad length":      {reply: ok + "Content-Length: -1\r\n\r\n", failure: record.ErrorProtocol},
		"bad chunk":       {reply: ok + chunked + "zz\r\n", failure: record.ErrorProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			url := serveRaw(t, eachRequest(func(conn net.Conn) bool {
				_, _ = io.WriteString(conn, c.reply)
				return !c.hangUp
			}))
			s := measure(t, onLoopback(t, only(scenario.Request{Method: c.method}), url), Step{Users: 1, Requests: 3})
			if c.failure != "" {
				equal(t, c.failure, s.errors[c.failure], 3)
				return
			}
			equal(t, "ok", s.ok.Count(), 3)
			equal(t, "bytes", s.bytes, 3*c.bytes)
			equal(t, "one connection", s.dialed == 1, !c.hangUp)
		})
	}
}

func TestEndlessRepliesEndAsErrors(t *testing.T) {
	for _, c := range []struct {
		start, again, failure string
		timeout               time.Duration
	}{
		{"HTTP/1.1 200 OK\r\n\r\n", "data", record.ErrorTimeout, 100 * ms},
		{"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n", record.ErrorTimeout, 100 * ms},
		{"HTTP/1.1 200 OK\r\n", "A: b\r\n", record.ErrorProtocol, time.Minute},
		{"HTTP/1.1 200 OK\r\nA: ", "b", record.ErrorProtocol, time.Minute},
		{"", "HTTP/1.1 102 Processing\r\n\r\n", record.ErrorProtocol, time.Minute},
	} {
		url := serveRaw(t, eachRequest(func(conn net.Conn) bool {
			again := bytes.Repeat([]byte(c.again), 1000)
			for _, err := io.WriteString(conn, c.start); err == nil; {
				_, err = conn.Write(again)
			}
			return false
		}))
		s := measure(t, onLoopback(t, get("/"), url), Step{Users: 1, Requests: 1, Timeout: c.timeout})
		equal(t, fmt.Sprintf("%s for endless %q", c.failure, c.again), s.errors[c.failure], 1)
	}
}

func TestAConnectionClosedWhileIdleIsNoError(t *testing.T) {
	for _, farewell := range []string{"", "HTTP/1.1 408 Request Timeout\r\n\r\n"} {
		idle, closed := make(chan struct{}), make(chan struct{})
		url := serveRaw(t, eachRequest(func(conn net.Conn) bool {
			_, _ = io.WriteString(conn, emptyReply)
			<-idle
			_, _ = io.WriteString(conn, farewell)
			_ = conn.Close()
			closed <- struct{}{}
			return false
		}))
		e := onLoopback(t, only(scenario.Request{Method: "POST", Body: []byte("{}")}), url)
		for range 3 {
			equal(t, "ok", measure(t, e, Step{Users: 1, Requests: 1}).ok.Count(), 1)
			idle <- struct{}{}
			<-closed
			time.Sleep(20 * ms)
		}
	}
}

func TestARequestLargerThanTheSocketsBuffersArrivesWhole(t *testing.T) {
	const size = 8 << 20
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		equal(t, "size", n, size+1)
	})
	sc := withRows(only(scenario.Request{Method: "POST", Body: []byte("-{{id}}")}), scenario.OrderRandom, 0)
	sc.Data.Rows.Append(strings.Repeat("x", size))
	equal(t, "ok", measure(t, onLoopback(t, sc, url), Step{Users: 1, Requests: 2}).ok.Count(), 2)
}

func TestALargeTemplatedBodyIsSharedByTheUsers(t *testing.T) {
	const users, requests = 8, 16
	filler := strings.Repeat("x", 2<<20)
	var mu sync.Mutex
	missing := map[[sha256.Size]byte]bool{}
	for seq := 1; seq <= requests; seq++ {
		missing[sha256.Sum256(fmt.Appendf(nil, "a%d%s{{%[1]d-%[1]d%[2]s%[1]d.", seq, filler))] = true
	}
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		digest := sha256.New()
		_, _ = io.Copy(digest, r.Body)
		mu.Lock()
		defer mu.Unlock()
		delete(missing, [sha256.Size]byte(digest.Sum(nil)))
	})
	e := onLoopback(t, only(scenario.Request{Method: "POST", Body: []byte("a{{seq}}" + filler + "{{{{{{seq}}-{{seq}}" + filler + "{{seq}}.")}), url)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	equal(t, "ok", measure(t, e, Step{Users: users, Requests: requests}).ok.Count(), requests)
	runtime.ReadMemStats(&after)
	equal(t, "bodies that did not arrive", len(missing), 0)
	between(t, "bytes allocated", int64(after.TotalAlloc-before.TotalAlloc), 0, int64(users*len(filler)))
}

func TestAPostThatTheServerReadIsNeverSentAgain(t *testing.T) {
	var read atomic.Int64
	url := serveRaw(t, eachRequest(func(conn net.Conn) bool {
		if read.Add(1) == 3 {
			return false
		}
		_, _ = io.WriteString(conn, emptyReply)
		return true
	}))
	sc := only(scenario.Request{Method: "POST", Body: []byte("{}"), Think: 25 * ms})
	s := measure(t, onLoopback(t, sc, url), Step{Users: 1, Requests: 5})
	equal(t, "errors", fmt.Sprint(s.errors), "map[reset:1]")
	equal(t, "read by the server", read.Load(), 5)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	virtual(t, func(t *testing.T) {
		e := piped(t, get("/"), func(w http.ResponseWriter, r *http.Request) {
			equal(t, "path", r.URL.Path, "/")
			http.Redirect(w, r, "/login", http.StatusFound)
		})
		equal(t, "statuses", fmt.Sprint(measure(t, e, Step{Users: 1, Requests: 4}).statuses), "map[302:4]")
	})
}

func TestLatencyRunsToTheLastByteOfACompressedBody(t *testing.T) {
	for text, wantErrors := range map[string]string{"the end": "map[]", "absent": "map[expect:2]"} {
		virtual(t, func(t *testing.T) {
			sc := only(scenario.Request{
				Headers: []scenario.Header{{Name: "Accept-Encoding", Value: "gzip, br"}}, Expect: scenario.Expect{Body: text},
			})
			e := piped(t, sc, func(w http.ResponseWriter, r *http.Request) {
				equal(t, "offered", r.Header.Get("Accept-Encoding"), "gzip")
				w.Header().Set("Content-Encoding", "gzip")
				body := gzip.NewWriter(w)
				fmt.Fprint(body, strings.Repeat("the start, ", 100))
				_ = body.Flush()
				w.(http.Flusher).Flush()
				time.Sleep(200 * ms)
				fmt.Fprint(body, "the end")
				_ = body.Close()
			})
			s := measure(t, e, Step{Users: 1, Requests: 2})
			equal(t, "errors", fmt.Sprint(s.errors), wantErrors)
			equal(t, "latency", s.ok.Mean()+s.failed.Mean(), 200*ms)
		})
	}
}

func TestEachProtocolCarriesTheSameRequest(t *testing.T) {
	for _, c := range []struct{ tls, http2 bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
		for _, body := range []string{`{"a":1}`, `"` + strings.Repeat("x", 20<<10) + `"`, `"{{user}}` + strings.Repeat("x", 100<<10) + `"`} {
			want := sha256.Sum256([]byte(strings.Replace(body, "{{user}}", "1", 1)))
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				got, _ := io.ReadAll(r.Body)
				equal(t, "body", sha256.Sum256(got), want)
				equal(t, "HTTP/2", r.ProtoMajor == 2, c.http2)
				equal(t, "request", r.Method+" "+r.Host+r.RequestURI, "PUT shop.test/a%2Fb?q=1")
				equal(t, "type", r.Header.Get("Content-Type"), "application/json")
				equal(t, "encodings asked for", r.Header.Get("Accept-Encoding"), "")
				w.Header().Set("Server-Timing", "db;dur=2")
				_, _ = w.Write(make([]byte, 100_000))
			}))
			sc := only(scenario.Request{
				Method: "PUT", Path: "/a%2Fb?q=1", Body: []byte(body), Headers: []scenario.Header{{Name: "host", Value: "shop.test"}},
			})
			sc.HTTP2, server.EnableHTTP2 = c.http2, c.http2
			if c.tls {
				server.StartTLS()
				sc.CACert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
			} else {
				server.Config.Protocols = new(http.Protocols)
				server.Config.Protocols.SetHTTP1(true)
				server.Config.Protocols.SetUnencryptedHTTP2(true)
				server.Start()
			}
			e := onLoopback(t, sc, server.URL)
			s := measure(t, e, Step{Users: 1, Requests: 2})
			equal(t, fmt.Sprintf("bytes over %+v with %v", c, s.errors), s.bytes, 200_000)
			equal(t, "connections", s.dialed, 1)
			equal(t, "timings", fmt.Sprint(s.traces[0].Timings), "[{db 1 2ms}]")
			e.Close()
			server.Close()
		}
	}
}

func TestReachNamesTheCauseAndSendsNoRequest(t *testing.T) {
	handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	secure := httptest.NewUnstartedServer(handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	plain := serve(t, handler)
	for _, c := range []struct {
		url             string
		insecure, http2 bool
		want            string
	}{
		{url: plain, want: "<nil>"},
		{url: secure.URL, insecure: true, want: "<nil>"},
		{url: secure.URL, want: "--cacert"},
		{url: secure.URL, insecure: true, http2: true, want: "handshake failed"},
		{url: strings.Replace(plain, "http", "https", 1), want: "does not speak TLS"},
	} {
		sc := get("/")
		sc.Insecure, sc.HTTP2 = c.insecure, c.http2
		if got := fmt.Sprint(onLoopback(t, sc, c.url).Reach(t.Context())); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
