package apps

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// route lays the application's way to its database: PgBouncer if it has one,
// and then the distance. It returns the address of the tap that adds the latter.
func (s *site) route(ctx context.Context, distance time.Duration, pooler bool) (tap string, err error) {
	if distance > 0 {
		tap, err = s.startTap(ctx, distance)
	} else {
		err = s.followPlace()
	}
	if err == nil && pooler {
		err = s.startPooler(ctx)
	}
	return tap, err
}

func (s *site) followPlace() error {
	dsn, err := s.place.Route(s.database.String())
	if err != nil {
		return err
	}
	s.database, err = url.Parse(dsn)
	return err
}

func (s *site) startTap(ctx context.Context, delay time.Duration) (string, error) {
	address, err := freeAddress()
	if err != nil {
		return "", err
	}
	// As this program's user: a run attaches only to a tap of its own user's.
	tap := proc.Command{Args: []string{
		s.place.Binary, "tap", "--listen", address, "--db", s.database.String(), "--tap-delay", delay.String(),
	}}
	s.database.Host = address
	return address, s.listen(ctx, address, tap)
}

// Session mode, since MediaWiki keeps settings and advisory locks in a session.
const poolerConfig = `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = session
default_pool_size = 40
log_connections = 0
log_disconnections = 0
`

func (s *site) startPooler(ctx context.Context) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	upstream := *s.database
	s.database.Host = address
	err = errors.Join(
		s.write("users.txt", fmt.Sprintf("%q %q\n", upstream.User.Username(), passwordOf(&upstream))),
		s.write("pgbouncer.ini", fmt.Sprintf(poolerConfig, upstream.Hostname(), upstream.Port(), s.database.Port())))
	if err != nil {
		return err
	}
	return s.listen(ctx, address, s.command(libraries("pgbouncer"), installed("pgbouncer", "usr/sbin/pgbouncer"), "pgbouncer.ini"))
}

const nginxConfig = `daemon off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	fastcgi_temp_path fastcgi;
	proxy_temp_path proxy;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	upstream application { %s }
	server {
		listen %s;
		location / { %s }
	}
}
`

// startNginx returns the URL of an nginx with the given directives for its
// upstream, which is named "application", and for its only location.
func (s *site) startNginx(ctx context.Context, upstream, location string) (string, error) {
	address, err := freeAddress()
	if err != nil {
		return "", err
	}
	if err := s.write("nginx.conf", fmt.Sprintf(nginxConfig, upstream, address, location)); err != nil {
		return "", err
	}
	nginx := s.command(libraries("nginx"), installed("nginx", "usr/sbin/nginx"), "-p", s.home, "-c", "nginx.conf", "-e", "stderr")
	return "http://" + address, s.listen(ctx, address, nginx)
}
