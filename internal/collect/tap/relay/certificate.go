package relay

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"github.com/xdg-go/scram"
)

// alpnName is what a client must ask for when it starts with TLS.
const alpnName = "postgresql"

// Certificate is what the relay shows to a client that asks for TLS.
type Certificate struct {
	pair    tls.Certificate
	binding scram.ChannelBinding
	own     bool // no client can verify it
}

// NewCertificate takes a user's certificate, whose Leaf must be set.
func NewCertificate(pair tls.Certificate) *Certificate {
	return &Certificate{pair: pair, binding: bindingTo(pair.Leaf)}
}

// serve puts TLS on a client's connection. Its handshake sets shown if it gets as far as the certificate.
func (c *Certificate) serve(client net.Conn, shown *bool) *tls.Conn {
	return tls.Server(client, &tls.Config{
		NextProtos:             []string{alpnName},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true, // as the server has it
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			*shown = true
			return &c.pair, nil
		},
	})
}

// SelfSigned makes a certificate whose key never leaves memory.
func SelfSigned() (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "chokepoint tap"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	if err != nil {
		return nil, err
	}
	c := NewCertificate(tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf})
	c.own = true
	return c, nil
}

// bindingTo returns what ties a SCRAM login to a certificate. It is the zero
// value for one whose signature names no hash, such as Ed25519's.
func bindingTo(leaf *x509.Certificate) scram.ChannelBinding {
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}})
	return binding
}

// certificateOf returns the certificate that a server showed, or nil without TLS.
func certificateOf(server net.Conn) *x509.Certificate {
	if secured, ok := server.(*tls.Conn); ok {
		return secured.ConnectionState().PeerCertificates[0]
	}
	return nil
}
