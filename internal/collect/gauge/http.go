package gauge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/chokepoint/chokepoint/internal/scrape"
)

// httpReader finds a number in a page of JSON or of Prometheus text.
type httpReader struct {
	endpoint *scrape.Endpoint
	path     string
}

func newHTTPReader(address, path string, trust *tls.Config) (reader, error) {
	endpoint, err := scrape.NewEndpoint(address, trust)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSource, err)
	}
	return &httpReader{endpoint: endpoint, path: path}, nil
}

func (r *httpReader) read(ctx context.Context) (float64, error) {
	page, err := r.endpoint.Get(ctx)
	var value float64
	switch {
	case err != nil:
	case gjson.ValidBytes(page.Body):
		value, err = fromJSON(page.Body, r.path)
	case bytes.IndexAny(bytes.TrimSpace(page.Body), "<{[") == 0:
		err = errors.New("the reply is neither valid JSON nor Prometheus text; check the URL")
	default:
		value, err = fromPrometheus(page.Body, r.path)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.endpoint, err)
	}
	return value, nil
}

func (r *httpReader) close() { r.endpoint.Close() }
