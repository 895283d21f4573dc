package pglocal

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chokepoint/chokepoint/internal/proc"
)

const (
	binVariable = "CHOKEPOINT_PG_BIN"
	oldestMajor = 14
)

// packagedDirs are where Debian, Red Hat, Alpine, Homebrew and Postgres.app put
// the server's programs, which they keep off PATH.
var packagedDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

// findBinaries returns the folder of a server that user can run.
func findBinaries(ctx context.Context, opts Options, user *proc.User) (string, error) {
	if chosen := cmp.Or(opts.BinDir, os.Getenv(binVariable)); chosen != "" {
		dir, err := filepath.Abs(chosen)
		if err == nil {
			_, err = majorVersion(ctx, dir, user)
		}
		if err != nil {
			return "", fmt.Errorf("can't use the PostgreSQL in %s: %w; set %s to a folder with initdb and postgres", chosen, err, binVariable)
		}
		return dir, nil
	}
	for _, candidates := range []func(context.Context) []string{onPath, fromPGConfig, packaged} {
		best, bestMajor := "", 0
		for _, dir := range candidates(ctx) {
			if major, err := majorVersion(ctx, dir, user); err == nil && major > bestMajor {
				best, bestMajor = dir, major
			}
		}
		if best != "" {
			return best, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return download{cacheDir: cacheDir(user), timeout: downloadTimeout, log: opts.Log}.binaries(ctx)
}

func onPath(context.Context) []string {
	path, err := exec.LookPath("initdb")
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil
	}
	return []string{filepath.Dir(path)}
}

func fromPGConfig(ctx context.Context) []string {
	dir, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output()
	if err != nil {
		return nil
	}
	return []string{strings.TrimSpace(string(dir))}
}

func packaged(context.Context) (dirs []string) {
	for _, pattern := range packagedDirs {
		matches, _ := filepath.Glob(pattern)
		dirs = slices.Concat(dirs, matches)
	}
	return dirs
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// majorVersion checks that dir holds a supported server, not just the clients.
func majorVersion(ctx context.Context, dir string, user *proc.User) (int, error) {
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return 0, err
	}
	if !user.CanEnter(dir) {
		return 0, fmt.Errorf("PostgreSQL won't run as root, and other users can't enter %s", dir)
	}
	output, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return 0, err
	}
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("postgres --version printed %q", output)
	}
	major, _ := strconv.Atoi(string(match[1]))
	if major < oldestMajor {
		return 0, fmt.Errorf("it is version %d, and %d is the oldest supported", major, oldestMajor)
	}
	return major, nil
}
