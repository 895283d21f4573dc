// Package scrape owns what the collectors that poll others' figures share: an
// HTTP endpoint, Prometheus text, and the rounds in which they are read.
//
// It gives no figure a meaning, and keeps credentials out of its errors.
package scrape

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxBody = 32 << 20

// Endpoint is a page that is read again and again.
type Endpoint struct {
	client *http.Client
	url    url.URL
}

// Page is one reply.
type Page struct {
	Body []byte
	// Date is the server's clock, cut to the second; zero if it did not say.
	Date time.Time
}

// NewEndpoint connects to nothing yet. A nil trust stands for the system's roots.
func NewEndpoint(address string, trust *tls.Config) (*Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// Neither the address nor the parser's error is shown: either may hold a password.
		return nil, errors.New("its URL must look like http://host:port/page")
	}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true},
		// A redirect mostly leads to a login page, which is better reported than parsed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Endpoint{client: client, url: *u}, nil
}

// String leaves out the user info and the query, which may be credentials.
func (e *Endpoint) String() string { return e.url.Scheme + "://" + e.url.Host + e.url.EscapedPath() }

// With returns the endpoint with one more query parameter. They share connections.
func (e *Endpoint) With(name, value string) *Endpoint {
	other := *e
	other.url.RawQuery = strings.TrimPrefix(e.url.RawQuery+"&"+url.Values{name: {value}}.Encode(), "&")
	return &other
}

// Get sends the URL's user info as basic authentication, as net/http does by itself.
func (e *Endpoint) Get(ctx context.Context) (Page, error) {
	request := (&http.Request{Method: http.MethodGet, URL: &e.url, Header: http.Header{}}).WithContext(ctx)
	request.Header.Set("User-Agent", "chokepoint")
	if strings.Contains(e.url.Path, "jolokia") {
		// Artemis's Jolokia refuses a request that names no origin.
		request.Header.Set("Origin", e.url.Scheme+"://"+e.url.Host)
	}
	response, err := e.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	status := fmt.Sprintf("the reply was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return Page{}, errors.New(status + "; give a user and password in the URL, as http://user:password@host/")
	case code/100 != 2:
		return Page{}, errors.New(status + "; check the URL")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		return Page{}, fmt.Errorf("the reply is over %d MiB; ask for less", maxBody>>20)
	}
	date, _ := http.ParseTime(response.Header.Get("Date"))
	return Page{Body: bytes.TrimPrefix(body, []byte("\ufeff")), Date: date}, err
}

// Close drops the connections.
func (e *Endpoint) Close() { e.client.CloseIdleConnections() }
