package experiment

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

const autoConfName = "postgresql.auto.conf"

// reachableDataDir returns the server's data folder if this process can write
// the settings there, and else "". The lock file tells the server's own folder
// from a copy, or another cluster, at the same path on this machine.
func reachableDataDir(ctx context.Context, conn *pgx.Conn) string {
	var dir, lockFile string
	if conn.QueryRow(ctx, "SELECT current_setting('data_directory'), pg_read_file('postmaster.pid')").Scan(&dir, &lockFile) != nil {
		return ""
	}
	if local, err := os.ReadFile(filepath.Join(dir, "postmaster.pid")); err != nil || string(local) != lockFile {
		return ""
	}
	file, err := os.OpenFile(filepath.Join(dir, autoConfName), os.O_WRONLY, 0)
	if err != nil {
		return ""
	}
	file.Close()
	return dir
}

// mayRevive reports whether a failure to connect may be the doing of the entry's
// settings, and can be mended. A server that refuses a login is running.
func (e *entry) mayRevive(failure error) bool {
	state := sqlState(failure)
	return errors.Is(failure, errUnreachable) && e.DataDir != "" && e.Restart != nil && !strings.HasPrefix(state, "28") && state != "3D000"
}

// revive puts the settings back in the file of a server that is down, restarts
// it, and waits until reach succeeds.
func (e *entry) revive(ctx context.Context, restart, reach func() error) error {
	control, _ := os.ReadFile(filepath.Join(e.DataDir, "global", "pg_control")) // it starts with the cluster's id
	if len(control) < 8 || strconv.FormatInt(int64(binary.NativeEndian.Uint64(control)), 10) != e.Server.SystemID {
		return fmt.Errorf("PostgreSQL is down, and %s can't be read or is no longer its data folder", e.DataDir)
	}
	if err := rewriteAutoConf(filepath.Join(e.DataDir, autoConfName), e.Settings); err != nil {
		return fmt.Errorf("PostgreSQL is down, and its settings can't be put back: %w", err)
	}
	if err := restart(); err != nil {
		return err
	}
	_, err := poll(ctx, restartPatience, func() (bool, error) {
		err := reach()
		return !e.mayRevive(err), err
	})
	return err
}

// rewriteAutoConf does to the file what ALTER SYSTEM would. It writes in place,
// so that the file stays the server's own when root does it.
func rewriteAutoConf(path string, settings []settingValue) error {
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var after strings.Builder
	for line := range strings.Lines(string(before)) {
		name, _, _ := strings.Cut(line, "=")
		if !slices.ContainsFunc(settings, func(s settingValue) bool { return strings.EqualFold(s.Name, strings.TrimSpace(name)) }) {
			after.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for _, s := range settings {
		if s.Value != nil {
			fmt.Fprintf(&after, "%s = '%s'\n", s.Name, escapeLiteral.Replace(*s.Value))
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(after.String()); err == nil {
		err = file.Truncate(int64(after.Len()))
	}
	return errors.Join(err, file.Sync(), file.Close())
}
