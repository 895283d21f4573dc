package scenario

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// ReadCACert reads a file of roots to trust, for Scenario.CACert.
func ReadCACert(path string) ([]byte, error) {
	pem, err := textfile.Read(path, maxCACertMB)
	if err == nil && !addRoots(x509.NewCertPool(), pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate: expected a block that starts with -----BEGIN CERTIFICATE-----", path)
	}
	return pem, err
}

// TargetTLS says whom to trust as the target: as in curl, CACert replaces the
// system's roots.
func (s *Scenario) TargetTLS() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: s.Insecure}
	if s.CACert != nil {
		if config.RootCAs = x509.NewCertPool(); !addRoots(config.RootCAs, s.CACert) {
			return nil, errors.New("the CA file holds no certificate; give --cacert a file in PEM format")
		}
	}
	return config, nil
}

// OtherTLS says whom to trust as the token endpoint or a gauge. Those may be
// public while the target is private, so CACert adds to the system's roots.
func (s *Scenario) OtherTLS() *tls.Config {
	config := &tls.Config{InsecureSkipVerify: s.Insecure}
	if s.CACert != nil {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		addRoots(config.RootCAs, s.CACert)
	}
	return config
}

// addRoots takes a PEM file in any encoding and with any line ending. It
// reports whether there was a certificate.
func addRoots(roots *x509.CertPool, pem []byte) bool {
	text := bytes.ReplaceAll(textfile.Decode(pem), []byte("\r\n"), []byte("\n"))
	return roots.AppendCertsFromPEM(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
}
