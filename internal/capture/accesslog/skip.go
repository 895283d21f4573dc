package accesslog

import (
	"path"
	"slices"
	"strings"
)

// reason is why a request is left out of the mix.
type reason int

const (
	notSkipped reason = iota
	static
	probe
	refused
	moved
	protocol
	tooLong
	otherHost
	rare
	reasons
)

var reasonNames = [reasons]string{
	static: "for static files", probe: "by probes", refused: "refused (404 and other 4xx)", moved: "moved (301, 308)",
	protocol: "preflights and sockets", tooLong: "with overlong URLs", otherHost: "to other hosts", rare: "on rare routes",
}

// A URL past these limits is skipped.
const (
	maxTargetBytes = 4096
	maxSegments    = 32
)

var (
	staticFolders = []string{"/static/", "/_next/static/", "/_next/image", "/_nuxt/", "/.well-known/acme-challenge/"}
	probeAgents   = []string{
		"kube-probe/", "HealthChecker/", "GoogleHC/", "Envoy/HC", "Health Check", "Health-Check", "Prometheus/", "Blackbox", "Uptime", "Pingdom",
	}
)

func reasonToSkip(e entry) reason {
	location, _, _ := strings.Cut(e.target, "?")
	reads := e.method == "GET" || e.method == "HEAD"
	switch {
	case e.method == "OPTIONS", e.method == "CONNECT", e.status == 101:
		return protocol
	case !isMethod(e.method), !strings.HasPrefix(location, "/"), isRefusal(e.status):
		return refused
	case reads && isStatic(location):
		return static
	case reads && isProbePath(location), slices.ContainsFunc(probeAgents, func(name string) bool { return strings.Contains(e.agent, name) }):
		return probe
	case e.status == 301, e.status == 308:
		return moved // the client asked again, on a line of its own
	case len(e.target) > maxTargetBytes, strings.Count(location, "/") > maxSegments:
		return tooLong
	}
	return notSkipped
}

// isRefusal leaves out the statuses of a service under strain: those requests were meant, and are part of the demand.
func isRefusal(status int) bool {
	return status/100 == 4 && !slices.Contains([]int{409, 423, 429, 460, 499}, status)
}

func isStatic(location string) bool {
	switch strings.ToLower(path.Ext(location)) {
	case ".png", ".jpg", ".jpeg", ".gif", ".svg", ".ico", ".webp", ".avif", ".css", ".js", ".mjs", ".map", ".woff", ".woff2",
		".ttf", ".otf", ".eot", ".mp3", ".mp4", ".webm", ".wasm", ".webmanifest":
		return true
	}
	return location == "/robots.txt" || slices.ContainsFunc(staticFolders, func(folder string) bool { return strings.HasPrefix(location, folder) })
}

// isProbePath takes /healthz and /api/health/ready, but not /patients/7/health.
func isProbePath(location string) bool {
	for segment := range strings.SplitSeq(location, "/") {
		switch strings.TrimLeft(segment, "_") {
		case "healthz", "livez", "readyz", "healthcheck", "health-check", "health_check", "actuator", "server-status", "nginx_status":
			return true
		case "health", "healthy", "ready", "live", "liveness", "readiness", "ping", "up", "metrics":
			_, rest, _ := strings.Cut(location, segment)
			return slices.Contains([]string{"", "live", "ready", "liveness", "readiness", "check"}, strings.Trim(rest, "/"))
		case "", "-", "api", "v1", "q", "internal":
		default:
			return false
		}
	}
	return false
}
