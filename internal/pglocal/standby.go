package pglocal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
)

// StandbyOptions configures a standby. The zero value is an asynchronous one
// with its primary's settings.
type StandbyOptions struct {
	// Synchronous makes it the one standby that the primary's commits wait for,
	// which they do for ever once it is stopped. They wait for its flush, or with
	// synchronous_commit = remote_apply for its replay.
	Synchronous bool
	// ApplyDelay is recovery_min_apply_delay.
	ApplyDelay time.Duration
	// Settings go into its postgresql.conf, after the primary's.
	Settings map[string]string
}

// StartStandby copies the server, and returns once the copy streams from it and
// takes read-only connections. The standby has the same passwords, and runs
// until its own Stop.
func (s *Server) StartStandby(ctx context.Context, opts StandbyOptions) (*Server, error) {
	standby := &Server{binDir: s.binDir, user: s.user, password: s.password, tls: s.tls}
	name := "standby_" + strings.ToLower(rand.Text()[:6])
	settings := map[string]string{"recovery_min_apply_delay": fmt.Sprint(opts.ApplyDelay.Milliseconds())}
	maps.Copy(settings, opts.Settings)
	if err := standby.start(ctx, func() error { return standby.copyCluster(ctx, s, name, settings) }); err != nil {
		return nil, err
	}
	if err := s.awaitStandby(ctx, name, opts.Synchronous); err != nil {
		return nil, errors.Join(err, standby.Stop())
	}
	return standby, nil
}

func (s *Server) copyCluster(ctx context.Context, primary *Server, name string, settings map[string]string) error {
	conf, err := s.configuration(settings)
	if err != nil {
		return err
	}
	err = errors.Join(os.Mkdir(s.DataDir(), 0o700), s.user.Give(s.DataDir()))
	if err == nil && s.tls {
		err = s.writeCertificate()
	}
	if err != nil {
		return fmt.Errorf("prepare the standby's folder: %w", err)
	}
	var output proc.Tail
	command := s.command(&output, "pg_basebackup", "--pgdata", s.DataDir(), "--write-recovery-conf", "--checkpoint", "fast", "--no-sync",
		"--dbname", fmt.Sprintf("host=127.0.0.1 port=%d user=%s application_name=%s", primary.port, superuser, name))
	command.Env = append(command.Env, "PGPASSWORD="+s.password)
	if err := proc.Run(ctx, command); err != nil {
		return fmt.Errorf("pg_basebackup in %s failed: %w%s", s.binDir, err, &output)
	}
	return s.appendConfiguration(conf)
}

// awaitStandby returns once the standby of that name streams from s.
func (s *Server) awaitStandby(ctx context.Context, name string, synchronous bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if synchronous {
		for _, sql := range []string{"ALTER SYSTEM SET synchronous_standby_names = " + name, "SELECT pg_reload_conf()"} {
			if _, err := conn.Exec(ctx, sql); err != nil {
				return fmt.Errorf("make the standby synchronous: %w", err)
			}
		}
	}
	const streams = `SELECT EXISTS (SELECT FROM pg_stat_replication
		WHERE application_name = $1 AND state = 'streaming' AND (sync_state = 'sync' OR NOT $2))`
	for {
		var ready bool
		if err := conn.QueryRow(ctx, streams, name, synchronous).Scan(&ready); err != nil {
			return fmt.Errorf("waiting for the standby to stream: %w", err)
		}
		if ready {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}
