package pglocal

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// command prepares one of the server's programs. It gets none of the user's
// environment that PostgreSQL reads, and a locale that keeps messages in English.
func (s *Server) command(output *proc.Tail, program string, args ...string) proc.Command {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "PG") })
	return proc.Command{
		Args: append([]string{filepath.Join(s.binDir, program)}, args...),
		Dir:  "/", Env: append(env, "LC_ALL=C"), CleanEnv: true, User: s.user, Stdout: output, Stderr: output,
	}
}

func (s *Server) createCluster(ctx context.Context, settings map[string]string) error {
	conf, err := s.configuration(settings)
	if err != nil {
		return err
	}
	passwordFile := s.path("password")
	defer os.Remove(passwordFile)
	err = errors.Join(os.Mkdir(s.DataDir(), 0o700), s.user.Give(s.DataDir()), s.user.WriteFile(passwordFile, []byte(s.password)))
	if err == nil && s.tls {
		err = s.writeCertificate()
	}
	if err != nil {
		return fmt.Errorf("prepare PostgreSQL's folder: %w", err)
	}

	var output proc.Tail
	if err := proc.Run(ctx, s.command(&output, "initdb", "--pgdata", s.DataDir(), "--username", superuser,
		"--pwfile", passwordFile, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")); err != nil {
		return fmt.Errorf("initdb in %s failed: %w%s", s.binDir, err, &output)
	}
	return s.appendConfiguration(conf)
}

func (s *Server) appendConfiguration(conf string) error {
	file, err := os.OpenFile(filepath.Join(s.DataDir(), "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(conf)
	return errors.Join(err, file.Close())
}

var (
	settingName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)
	confEscaper = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`)
)

// configuration returns the lines to add to postgresql.conf.
func (s *Server) configuration(settings map[string]string) (string, error) {
	all := map[string]string{"unix_socket_directories": ""}
	if s.tls {
		all["ssl"], all["ssl_cert_file"], all["ssl_key_file"] = "on", s.path("server.crt"), s.path("server.key")
	}
	maps.Copy(all, settings)
	var conf strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !settingName.MatchString(name) {
			return "", fmt.Errorf("%q is not the name of a PostgreSQL setting", name)
		}
		fmt.Fprintf(&conf, "%s = '%s'\n", name, confEscaper.Replace(all[name]))
	}
	return conf.String(), nil
}

// CertificateFile returns the path of the server's self-signed certificate,
// which exists when Options.TLS is set.
func (s *Server) CertificateFile() string { return s.path("server.crt") }

func (s *Server) writeCertificate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return errors.Join(
		s.user.WriteFile(s.CertificateFile(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		s.user.WriteFile(s.path("server.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})),
	)
}
