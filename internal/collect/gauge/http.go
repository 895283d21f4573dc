package gauge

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

	"github.com/tidwall/gjson"
)

const maxBody = 32 << 20

// httpReader finds a number in a page of JSON or of Prometheus text.
type httpReader struct {
	client *http.Client
	url    *url.URL
	path   string
}

func newHTTPReader(address, path string, trust *tls.Config) (reader, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// Neither the address nor the parser's error is shown: either may hold a password.
		return nil, fmt.Errorf("%w: its URL must look like http://host:port/page", ErrBadSource)
	}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: true},
		// A redirect mostly leads to a login page, which is better reported than parsed.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &httpReader{client: client, url: u, path: path}, nil
}

func (r *httpReader) read(ctx context.Context) (float64, error) {
	body, err := r.fetch(ctx)
	var value float64
	switch {
	case err != nil:
	case gjson.ValidBytes(body):
		value, err = fromJSON(body, r.path)
	case bytes.IndexAny(bytes.TrimSpace(body), "<{[") == 0:
		err = errors.New("the reply is neither valid JSON nor Prometheus text; check the URL")
	default:
		value, err = fromPrometheus(body, r.path)
	}
	if err != nil {
		// The user info and the query may be credentials.
		return 0, fmt.Errorf("%s://%s%s: %w", r.url.Scheme, r.url.Host, r.url.EscapedPath(), err)
	}
	return value, nil
}

// fetch sends the URL's user info as basic authentication, as net/http does by itself.
func (r *httpReader) fetch(ctx context.Context) ([]byte, error) {
	request := (&http.Request{Method: http.MethodGet, URL: r.url, Header: http.Header{}}).WithContext(ctx)
	request.Header.Set("User-Agent", "chokepoint")
	if strings.Contains(r.url.Path, "jolokia") {
		// Artemis's Jolokia refuses a request that names no origin.
		request.Header.Set("Origin", r.url.Scheme+"://"+r.url.Host)
	}
	response, err := r.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	status := fmt.Sprintf("the reply was %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, errors.New(status + "; give a user and password in the URL, as http://user:password@host/")
	case code/100 != 2:
		return nil, errors.New(status + "; check the URL")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if len(body) > maxBody {
		return nil, fmt.Errorf("the reply is over %d MiB; ask for less", maxBody>>20)
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), err
}

func (r *httpReader) close() { r.client.CloseIdleConnections() }
