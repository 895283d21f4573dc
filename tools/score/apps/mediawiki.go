package apps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// mediawiki runs in PHP-FPM, on a Unix socket behind nginx. PHP keeps no
// connection from one request to the next.
var mediawiki = &application{name: "mediawiki", needs: []string{"nginx", "pgbouncer"}, migrate: installWiki, serve: serveWiki}

func mediawikiCases() []Case {
	// Five children are Debian's default.
	direct, pooled := deployment{processes: 5}, deployment{processes: 5, pooler: true}
	// Connecting is work for the cores, which are full: either name will do, beside the finding.
	reconnects := subject.Truth{
		Limit: result.Connecting, Also: result.HostCPU,
		Findings: []result.FindingKind{result.ConnectionChurn}, FindingsDecide: true,
	}
	return []Case{{
		name: "mediawiki-reads", app: mediawiki, load: usualLoad, truth: reconnects, broken: direct, fixed: pooled,
		requests: []request{
			get("page", "/index.php?title=Page_{{int 1 20}}", "Section 3").times(3),
			get("recent changes", "/api.php?action=query&list=recentchanges&format=json", `"rcid"`),
		},
	}, {
		name: "mediawiki-edits", app: mediawiki, truth: reconnects, broken: direct, fixed: pooled,
		distance: time.Millisecond, tapped: true,
		load: slowLoad,
		requests: []request{post("edit", "/api.php", "application/x-www-form-urlencoded",
			"action=edit&format=json&title=Note_{{uuid}}&text=A+short+note.&token=%2B%5C", `"result":"Success"`)},
	}}
}

const wikiPages = 20

// php returns a command of the PHP program that matches pattern.
func php(s *site, pattern string, args ...string) proc.Command {
	start := []string{firstUnpacked("mediawiki", pattern), "-n", "-c", s.path("php.ini")}
	return s.command(libraries("mediawiki"), append(start, args...)...)
}

func wikiFile(name string) string { return installed("mediawiki", "usr/share/mediawiki/"+name) }

const wikiSettings = `<?php
$wgSitename = "Wiki";
$wgServer = "http://127.0.0.1";
$wgScriptPath = "";
$wgDBtype = "postgres";
$wgDBserver = %q;
$wgDBport = %q;
$wgDBname = %q;
$wgDBuser = %q;
$wgDBpassword = %q;
$wgDBmwschema = "public";
$wgSecretKey = %q;
$wgCacheDirectory = __DIR__ . "/cache";
$wgMainCacheType = CACHE_ACCEL;
$wgPingback = false;
$wgEnableEmail = false;
$wgRateLimits = [];
$wgJobRunRate = 0;
$wgDefaultSkin = "vector";
wfLoadSkin( "Vector" );
`

func configureWiki(s *site) error {
	// PHP gets no folder of extensions, as some may be the system's.
	extension := func(name string) string { return firstUnpacked("mediawiki", "usr/lib/php/*/"+name+".so") }
	ini := "zend_extension=" + extension("opcache") + "\nopcache.file_update_protection=0\n"
	for name := range strings.FieldsSeq("apcu ctype fileinfo iconv intl mbstring pgsql posix xml dom xmlreader") {
		ini += "extension=" + extension(name) + "\n"
	}
	db := s.database
	return errors.Join(s.write("php.ini", ini), s.write("settings.php",
		fmt.Sprintf(wikiSettings, db.Hostname(), db.Port(), databaseOf(db), db.User.Username(), passwordOf(db), rand.Text())))
}

func installWiki(ctx context.Context, s *site) error {
	if err := configureWiki(s); err != nil {
		return err
	}
	importPages := []string{wikiFile("maintenance/importTextFiles.php"), "--conf", s.path("settings.php"), "--rc"}
	for page := 1; page <= wikiPages; page++ {
		var text strings.Builder
		for section := 1; section <= 3; section++ {
			fmt.Fprintf(&text, "== Section %d ==\n%s See [[Page %d]].\n", section,
				strings.Repeat("Some ''plain'' words. ", 20), (page+section)%wikiPages+1)
		}
		file := fmt.Sprintf("Page_%d.txt", page)
		if err := s.write(file, text.String()); err != nil {
			return err
		}
		importPages = append(importPages, file)
	}
	const cli = "usr/bin/php[0-9]*"
	db := s.database
	return run(ctx,
		php(s, cli, wikiFile("maintenance/install.php"), "--dbtype", "postgres", "--dbserver", db.Hostname(), "--dbport", db.Port(),
			"--dbname", databaseOf(db), "--dbuser", db.User.Username(), "--dbpass", passwordOf(db), "--dbschema", "public",
			"--confpath", s.home, "--pass", rand.Text(), "Wiki", "Admin"),
		php(s, cli, importPages...))
}

const fpmConfig = `[global]
error_log = %[1]s/fpm.log
[wiki]
listen = %[1]s/fpm.sock
pm = static
pm.max_children = %[2]d
env[MW_CONFIG_FILE] = %[1]s/settings.php
`

const fastCGI = `include %s;
	fastcgi_param SCRIPT_FILENAME %s$fastcgi_script_name;
	fastcgi_pass application;`

func serveWiki(ctx context.Context, s *site, d deployment) (string, error) {
	if err := errors.Join(configureWiki(s), s.write("fpm.conf", fmt.Sprintf(fpmConfig, s.home, d.processes))); err != nil {
		return "", err
	}
	socket := s.path("fpm.sock")
	if err := s.listen(ctx, socket, php(s, "usr/sbin/php-fpm[0-9]*", "--nodaemonize", "--force-stderr", "-y", s.path("fpm.conf"))); err != nil {
		return "", err
	}
	return s.startNginx(ctx, "server unix:"+socket+";",
		fmt.Sprintf(fastCGI, firstUnpacked("nginx", "etc/nginx/fastcgi_params"), wikiFile("")))
}
