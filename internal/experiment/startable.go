package experiment

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/chokepoint/chokepoint/internal/units"
)

// startCheck asks the server whether it could start with a variant's settings.
// What it won't tell, as to a role that may not read files, is taken to be fine.
type startCheck struct {
	conn    *pgx.Conn
	changes map[string]string // by name in lower case
}

// checkStartable refuses settings that ALTER SYSTEM accepts, but with which the
// server would not start, or would admit nobody to undo them.
func checkStartable(ctx context.Context, conn *pgx.Conn, settings map[string]string) error {
	c := startCheck{conn, map[string]string{}}
	for name, value := range settings {
		c.changes[strings.ToLower(name)] = value
	}
	for _, name := range sortedKeys(c.changes) {
		if problem := c.problemWith(ctx, name, c.changes[name]); problem != "" {
			return refusef("PostgreSQL would be out of service with %s = %s: %s", name, c.changes[name], problem)
		}
	}
	return nil
}

func (c startCheck) problemWith(ctx context.Context, name, value string) string {
	switch name {
	case "shared_buffers", "wal_buffers":
		memory := 1024 * (c.memInfo(ctx, "MemTotal") + c.memInfo(ctx, "SwapTotal"))
		size, _ := strconv.ParseFloat(c.ask(ctx, `SELECT CASE WHEN $1 ~ '[A-Za-z]' THEN pg_size_bytes($1)
			ELSE $1::text::numeric * current_setting('block_size')::int END::text`, value), 64)
		if memory > 0 && size > memory {
			return "its host has " + units.Bytes(memory) + " of memory and swap; choose less"
		}
	case "huge_pages":
		if c.ask(ctx, "SELECT $1::text::bool::text", value) == "true" && c.memInfo(ctx, "HugePages_Total") == 0 &&
			c.ask(ctx, "SELECT pg_read_file('/proc/sys/vm/nr_overcommit_hugepages')") == "0\n" {
			return "its host has no huge pages; reserve some with vm.nr_hugepages"
		}
	case "shared_preload_libraries", "session_preload_libraries", "local_preload_libraries":
		for _, library := range listItems(value) {
			if c.lacksLibrary(ctx, library, name == "local_preload_libraries") {
				return "the library " + library + " is not installed on its host"
			}
		}
	case "max_connections", "superuser_reserved_connections", "reserved_connections":
		reserved := c.number(ctx, "superuser_reserved_connections") + c.number(ctx, "reserved_connections")
		if limit := c.number(ctx, "max_connections"); limit > 0 && limit <= reserved {
			return "max_connections must be above the " + strconv.Itoa(reserved) + " reserved connections"
		}
	case "wal_level", "max_wal_senders", "archive_mode":
		archives := c.ask(ctx, "SELECT $1::text::bool::text", c.value(ctx, "archive_mode")) != "false"
		if strings.EqualFold(c.value(ctx, "wal_level"), "minimal") && (c.number(ctx, "max_wal_senders") > 0 || archives) {
			return "a wal_level of minimal needs max_wal_senders = 0 and archive_mode = off"
		}
	case "port":
		if value != c.ask(ctx, "SELECT current_setting('port')") {
			return "neither the service nor the undo would find it on another port"
		}
	}
	return ""
}

// ask returns a query's one text, or "" if it fails.
func (c startCheck) ask(ctx context.Context, query string, args ...any) (answer string) {
	_ = c.conn.QueryRow(ctx, query, args...).Scan(&answer)
	return answer
}

// value returns a setting as the variant would have it.
func (c startCheck) value(ctx context.Context, name string) string {
	if value, changed := c.changes[name]; changed {
		return value
	}
	return c.ask(ctx, "SELECT current_setting($1, true)", name)
}

func (c startCheck) number(ctx context.Context, name string) int {
	number, _ := strconv.Atoi(strings.TrimSpace(c.value(ctx, name)))
	return number
}

// memInfo returns a figure of the server's /proc/meminfo, or 0.
func (c startCheck) memInfo(ctx context.Context, field string) (figure float64) {
	text := c.ask(ctx, "SELECT pg_read_file('/proc/meminfo')")
	if match := regexp.MustCompile(`(?m)^` + field + `:\s*(\d+)`).FindStringSubmatch(text); match != nil {
		figure, _ = strconv.ParseFloat(match[1], 64)
	}
	return figure
}

// lacksLibrary looks where the server would, unless that has been given other places.
func (c startCheck) lacksLibrary(ctx context.Context, library string, plugin bool) bool {
	switch {
	case strings.Contains(library, "/"):
	case plugin:
		library = "$libdir/plugins/" + library
	case c.value(ctx, "dynamic_library_path") == "$libdir":
		library = "$libdir/" + library
	default:
		return false
	}
	return c.ask(ctx, `SELECT bool_and((pg_stat_file(replace($1, '$libdir', setting) || suffix, true)).size IS NULL)::text
		FROM pg_config, unnest(ARRAY['', '.so', '.dylib', '.dll']) AS suffix WHERE name = 'PKGLIBDIR'`, library) == "true"
}
