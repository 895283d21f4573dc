//go:build linux

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// selfSigned starts a server that does as a target, a token endpoint and a
// gauge, and returns its URL and its certificate.
func selfSigned(t *testing.T) (url, certificate string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "abcdefgh", "depth": 1}`)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestGaugesAndTheTokenEndpointTrustCACertBesideTheSystemsRoots(t *testing.T) {
	t.Parallel()
	private, privateRoot := selfSigned(t)
	public, systemRoot := selfSigned(t)
	stranger, _ := selfSigned(t)
	for _, c := range []struct {
		target, token, gauge, flag string
		code                       int
		complaint                  string
	}{
		{private, private, private, "--cacert=ca.pem", 0, ""},
		{private, public, public, "--cacert=ca.pem", 0, ""},
		{stranger, stranger, stranger, "--insecure", 0, ""},
		{private, private, stranger, "--cacert=ca.pem", 1, "cannot read the gauge"},
		{private, stranger, private, "--cacert=ca.pem", 1, "cannot get a token"},
		{public, public, public, "--cacert=ca.pem", 1, "certificate"},
		{private, private, private, "--cacert=s.yaml", 2, "s.yaml holds no PEM certificate"},
	} {
		v := chokepoint(t, "run", "s.yaml", "--check", c.flag).withFile("ca.pem", privateRoot).withFile("system.pem", systemRoot).
			withFile("s.yaml", fmt.Sprintf("target: %s\nauth: {oauth2: {token_url: '%s', client_id: c}}\ngauges: [{name: g, url: '%s', path: depth}]",
				c.target, c.token, c.gauge))
		v.cmd.Env = append(v.cmd.Env, "SSL_CERT_FILE="+v.path("system.pem"))
		if v.exits(c.code); c.code != 0 {
			v.complains(c.complaint)
		}
	}
}
