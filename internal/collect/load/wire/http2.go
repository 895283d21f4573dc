package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// http2 is an HTTP/2 connection that carries one request at a time, so that a
// user is a connection under either protocol. It uses net/http's single
// connection and not its pool, which would resend and share at will.
type http2 struct {
	client *http.ClientConn
	tcp    net.Conn
	scheme string
	parser *bufio.Reader
	used   bool
}

// newHTTP2 speaks over conn, which is tcp itself or TLS on top of it.
func newHTTP2(ctx context.Context, scheme, address string, conn, tcp net.Conn) (Conn, error) {
	dialed := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	transport := &http.Transport{
		DialContext: dialed, DialTLSContext: dialed, Protocols: new(http.Protocols),
		DisableCompression: true, MaxResponseHeaderBytes: maxHeadBytes,
	}
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(true)
	client, err := transport.NewClientConn(ctx, scheme, address)
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return &http2{client: client, tcp: tcp, scheme: scheme, parser: bufio.NewReader(nil)}, nil
}

// Closed also covers a server that has asked for no more requests.
func (c *http2) Closed() bool {
	return c.client.Err() != nil || c.client.Available() == 0 && c.client.InFlight() == 0
}

func (c *http2) Close() {
	_ = c.tcp.Close()
	_ = c.client.Close()
}

func (c *http2) Do(req *Request, resp *Response, _, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	resp.Reset()
	reused := c.used
	c.used = true
	err := c.roundTrip(ctx, req, resp)
	if err == nil {
		return nil
	}
	c.Close()
	// net/http does not export these errors, so they are told by their text.
	switch text := err.Error(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case reused && resp.Status == 0 && containsAny(text, "graceful shutdown GOAWAY", "client conn not usable", "REFUSED_STREAM"):
		return ErrStale
	case containsAny(text, "PROTOCOL_ERROR", "frame too large", "header list larger", "malformed"):
		return fmt.Errorf("%w: expected HTTP/2: %w", ErrProtocol, err)
	}
	return fmt.Errorf("%w: %w", io.ErrUnexpectedEOF, err)
}

func (c *http2) roundTrip(ctx context.Context, req *Request, resp *Response) error {
	request, err := c.translate(req)
	if err != nil {
		return err
	}
	reply, err := c.client.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	resp.Status = reply.StatusCode
	addFields(resp, reply.Header, req.KeepHeader)
	buf := drains.Get().(*drain)
	defer drains.Put(buf)
	for err == nil {
		var n int
		n, err = reply.Body.Read(buf[:])
		resp.addBody(buf[:n], req.KeepBody)
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	addFields(resp, reply.Trailer, req.KeepHeader)
	return nil
}

// translate parses the rendered request, so that both protocols send the same one.
func (c *http2) translate(req *Request) (*http.Request, error) {
	head, body := req.Split()
	c.parser.Reset(bytes.NewReader(head))
	request, err := http.ReadRequest(c.parser)
	if err != nil {
		return nil, errors.New("the request is malformed") // the parser's error would quote its headers
	}
	request.RequestURI, request.URL.Scheme, request.URL.Host = "", c.scheme, request.Host
	request.Header.Del("Connection")
	if len(body) > 0 {
		// It may still be read after an early reply, when Message is reused.
		parts := make([]io.Reader, len(body))
		for i, part := range body {
			parts[i] = strings.NewReader(part)
		}
		request.Body = io.NopCloser(io.MultiReader(parts...))
	}
	return request, nil
}

func addFields(resp *Response, header http.Header, keep bool) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			resp.addField([]byte(name), []byte(value), keep)
		}
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
