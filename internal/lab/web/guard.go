package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const (
	noFraming = "; frame-ancestors 'none'"
	policy    = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'self'" + noFraming
)

// Address checks where the page is asked to listen, and returns it as
// net.Listen takes it. listen is HOST:PORT, :PORT, or a host alone that takes
// port. The page has no login, so only loopback will do.
func Address(listen string, port uint16) (string, error) {
	host, portText, err := net.SplitHostPort(listen)
	if err != nil {
		host, portText = strings.Trim(listen, "[]"), strconv.Itoa(int(port))
	}
	if _, err := strconv.ParseUint(portText, 10, 16); err != nil {
		return "", fmt.Errorf("%q has no valid port; give one from 0 to 65535", listen)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return "", fmt.Errorf("%q is not a loopback address, and the page has no login; "+
			"use 127.0.0.1, and reach it from elsewhere through an SSH tunnel", listen)
	}
	return net.JoinHostPort(host, portText), nil
}

// isLoopback resolves nothing: anyone can point a name of theirs at 127.0.0.1.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// guard keeps other sites, open in the same browser, from using the page. The
// Host's port is not checked, since a tunnel changes it.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the lab answers only to localhost and to loopback addresses; open the address that it printed", http.StatusForbidden)
		case fromElsewhere(r):
			http.Error(w, "the lab answers only its own page, and this request came from another origin", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// fromElsewhere is stricter than http.CrossOriginProtection, which lets every
// GET through: here another site may only link to the page.
func fromElsewhere(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		return true
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "same-origin", "none":
		return false
	default:
		return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
	}
}
