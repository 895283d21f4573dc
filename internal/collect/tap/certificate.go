package tap

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"regexp"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/collect/tap/relay"
	"github.com/chokepoint/chokepoint/internal/textfile"
)

const maxPEMMB = 1

// lineBreak takes in the indentation of a block that was copied out of YAML.
var lineBreak = regexp.MustCompile(`[ \t]*[\r\n]\s*`)

// certificate returns what the tap shows to clients.
func (c Config) certificate() (*relay.Certificate, error) {
	if c.TLSCert == "" {
		if c.TLSKey != "" {
			return nil, configErrorf("the tap was given a key but no certificate: add --tls-cert (--tap-tls-cert for a run)")
		}
		return relay.SelfSigned()
	}
	keyFile := cmp.Or(c.TLSKey, c.TLSCert)
	chain, err := readPEM("certificate", c.TLSCert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("key", keyFile)
	if err != nil {
		return nil, err
	}
	switch {
	case !bytes.Contains(chain, []byte("BEGIN CERTIFICATE-")):
		return nil, configErrorf("%s holds no certificate: give the tap a PEM file that has BEGIN CERTIFICATE", c.TLSCert)
	case !bytes.Contains(key, []byte("PRIVATE KEY-")):
		return nil, configErrorf("%s holds no key: add --tls-key (--tap-tls-key for a run), a PEM file that has BEGIN PRIVATE KEY", keyFile)
	case bytes.Contains(key, []byte("ENCRYPTED PRIVATE KEY-")), bytes.Contains(key, []byte(",ENCRYPTED")):
		return nil, configErrorf("the key in %s has a passphrase: give the tap a copy without one, from openssl pkey", keyFile)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, configErrorf("the tap cannot use the certificate in %s with the key in %s: give it a pair, with the certificate ahead of its chain (%w)",
			c.TLSCert, keyFile, err)
	}
	if end := pair.Leaf.NotAfter; end.Before(time.Now()) && c.Note != nil {
		c.Note("the tap's certificate expired on " + end.Format(time.DateOnly) + ", so clients that verify it will refuse it.")
	}
	return relay.NewCertificate(pair), nil
}

func readPEM(what, path string) ([]byte, error) {
	if strings.Contains(path, "-----BEGIN") { // not quoted back: it may be the key
		return nil, configErrorf("the tap was given the text of its %s: give the name of a file that holds it", what)
	}
	content, err := textfile.Read(path, maxPEMMB)
	if err != nil {
		return nil, configErrorf("the tap's %s: %w", what, err)
	}
	return lineBreak.ReplaceAll(bytes.TrimSpace(textfile.Decode(content)), []byte("\n")), nil
}
