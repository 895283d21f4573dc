package scenario

import (
	"bytes"
	"crypto/x509"

	"github.com/chokepoint/chokepoint/internal/textfile"
)

// ParseRoots reads a PEM file in any encoding and with any line ending. It
// reports whether there was a certificate.
func ParseRoots(pem []byte) (*x509.CertPool, bool) {
	text := bytes.ReplaceAll(textfile.Decode(pem), []byte("\r\n"), []byte("\n"))
	roots := x509.NewCertPool()
	return roots, roots.AppendCertsFromPEM(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
}
