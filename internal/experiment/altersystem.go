package experiment

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	reloadPatience  = 10 * time.Second
	restartPatience = 2 * time.Minute
)

// applySettings changes settings for the whole server, and checks that they are
// in force. ALTER ROLE or ALTER DATABASE would never reach a warm pool. restart
// is nil when a reload is enough.
func (d *database) applySettings(ctx context.Context, lines []settingValue, restart func() error) error {
	changedAt, err := d.alterSystem(ctx, lines)
	if err == nil && restart != nil {
		err = d.restart(ctx, restart, changedAt)
	}
	if err != nil {
		return err
	}
	for _, line := range lines {
		source, pending, err := d.settingState(ctx, line.Name)
		switch {
		case err != nil:
			return err
		case pending:
			return fmt.Errorf("%s did not take effect: it still waits for a restart", line.Name)
		case source != "configuration file":
			return fmt.Errorf("%s did not take effect: its value comes from elsewhere (%s), which overrides ALTER SYSTEM", line.Name, source)
		}
	}
	return nil
}

// restoreSettings puts lines back. It restarts only if the server runs with
// another value, which it doesn't when the change never got that far.
func (d *database) restoreSettings(ctx context.Context, lines []settingValue, restart func() error) error {
	changedAt, err := d.alterSystem(ctx, lines)
	if err != nil {
		return err
	}
	for _, line := range lines {
		_, pending, err := d.settingState(ctx, line.Name)
		if err != nil {
			return err
		}
		if pending && restart != nil {
			return d.restart(ctx, restart, changedAt)
		}
	}
	return nil
}

// alterSystem writes the lines and waits for the server to have read them. It
// returns the server's time just before that.
func (d *database) alterSystem(ctx context.Context, lines []settingValue) (changedAt time.Time, err error) {
	conn, err := d.connectToChange(ctx)
	if err != nil {
		return changedAt, err
	}
	defer conn.Close(ctx)
	for _, line := range lines {
		if err := execute(ctx, conn, line.statement()); err != nil {
			return changedAt, fmt.Errorf("ALTER SYSTEM failed for %s: %w", line.Name, err)
		}
	}
	if err := despiteTimeout(func() error {
		return conn.QueryRow(ctx, "SELECT statement_timestamp() FROM pg_reload_conf()").Scan(&changedAt)
	}); err != nil {
		return changedAt, fmt.Errorf("reload PostgreSQL's configuration: %w", err)
	}
	reloaded, err := d.await(ctx, reloadPatience, "SELECT pg_conf_load_time() >= $1", changedAt)
	if err == nil && !reloaded {
		err = errors.New("PostgreSQL did not reload its configuration; its log says why")
	}
	return changedAt, err
}

func (d *database) restart(ctx context.Context, command func() error, after time.Time) error {
	if err := command(); err != nil {
		return err
	}
	// The command may return before the server is back, or even before it is down.
	restarted, err := d.await(ctx, reloadPatience, "SELECT pg_postmaster_start_time() > $1", after)
	if err != nil {
		restarted, err = d.await(ctx, restartPatience, "SELECT pg_postmaster_start_time() > $1", after)
	}
	if err == nil && !restarted {
		err = fmt.Errorf("the restart command succeeded, but PostgreSQL at %s did not restart, so the setting did not take effect", d.server.address())
	}
	return err
}

func (d *database) settingState(ctx context.Context, name string) (source string, pendingRestart bool, err error) {
	conn, err := d.connect(ctx) // whose own settings would hide the server's
	if err != nil {
		return "", false, err
	}
	defer conn.Close(ctx)
	err = despiteTimeout(func() error {
		return conn.QueryRow(ctx, "SELECT source, pending_restart FROM pg_settings WHERE name = $1", name).Scan(&source, &pendingRestart)
	})
	return source, pendingRestart, err
}
