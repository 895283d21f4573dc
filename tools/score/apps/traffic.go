package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// traffic is a scenario file.
type traffic struct {
	Target   string    `json:"target"`
	Seed     uint64    `json:"seed"`
	Requests []request `json:"requests"`
}

// request is a scenario's request. Of the templates, it may use int and uuid.
type request struct {
	Name    string            `json:"name"`
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	Weight  int               `json:"weight"`
	Expect  expectation       `json:"expect"`
}

// expectation is text that only a real answer has: several of these programs
// send their errors with status 200.
type expectation struct {
	Body string `json:"body"`
}

func get(name, path, answer string) request {
	return request{Name: name, Path: path, Weight: 1, Expect: expectation{answer}}
}

func post(name, path, contentType, body, answer string) request {
	r := get(name, path, answer)
	r.Method, r.Body, r.Headers = http.MethodPost, body, map[string]string{"Content-Type": contentType}
	return r
}

func (r request) times(weight int) request {
	r.Weight = weight
	return r
}

func (t traffic) write(path string) error {
	text, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Enough to fill every pool, and to reach every page of the wiki.
const (
	warmUsers  = 16
	warmRounds = 2
)

// warm sends each request until code is compiled and caches are filled, and
// fails if one is not answered as expected.
func (t traffic) warm(ctx context.Context) error {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	var users sync.WaitGroup
	var errs [warmUsers]error
	for user := range warmUsers {
		users.Go(func() {
			for round := range warmRounds {
				for _, r := range t.Requests {
					if err := r.send(ctx, client, t.Target, user*warmRounds+round); err != nil {
						errs[user] = fmt.Errorf("warm up with %q: %w", r.Name, err)
						return
					}
				}
			}
		})
	}
	users.Wait()
	return cmp.Or(errs[:]...)
}

func (r request) send(ctx context.Context, client *http.Client, target string, turn int) error {
	req, err := http.NewRequestWithContext(ctx, r.Method, target+expand(r.Path, turn), strings.NewReader(expand(r.Body, turn)))
	if err != nil {
		return err
	}
	for name, value := range r.Headers {
		req.Header.Set(name, value)
	}
	reply, err := client.Do(req)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(reply.Body)
	if err := errors.Join(err, reply.Body.Close()); err != nil {
		return err
	}
	if reply.StatusCode >= http.StatusBadRequest || !strings.Contains(string(body), r.Expect.Body) {
		return fmt.Errorf("want a reply with %q, got %s: %.400q", r.Expect.Body, reply.Status, body)
	}
	return nil
}

var intTemplate = regexp.MustCompile(`\{\{int (\d+) (\d+)\}\}`)

// expand fills the templates, so that successive turns go through each range.
func expand(text string, turn int) string {
	text = strings.ReplaceAll(text, "{{uuid}}", rand.Text())
	return intTemplate.ReplaceAllStringFunc(text, func(template string) string {
		ends := intTemplate.FindStringSubmatch(template)
		low, _ := strconv.Atoi(ends[1])
		high, _ := strconv.Atoi(ends[2])
		return strconv.Itoa(low + turn%(high-low+1))
	})
}
