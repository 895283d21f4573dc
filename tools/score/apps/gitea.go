package apps

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// gitea is one Go process. Only its issue tracker is used, so its repositories
// need no files.
var gitea = &application{name: "gitea", migrate: installGitea, serve: serveGitea, content: `
	INSERT INTO repository (id, owner_id, owner_name, lower_name, name, default_branch, is_private, is_empty, is_archived, is_mirror,
			num_issues, num_closed_issues, num_pulls, num_closed_pulls)
		SELECT n, 1, 'team', 'repo-' || n, 'repo-' || n, 'main', false, true, false, false, 100, 0, 0, 0 FROM generate_series(1, 50) n;
	SELECT setval('repository_id_seq', 50);
	INSERT INTO repo_unit (repo_id, type, config) SELECT id, 2, '{}' FROM repository; -- the issue tracker
	INSERT INTO issue_index SELECT id, 100 FROM repository;
	INSERT INTO issue (repo_id, index, poster_id, name, content, is_closed, is_pull, num_comments, created_unix, updated_unix)
		SELECT id, n, 1, 'Issue ' || n, 'It fails.', false, false, 4, 1700000000 + n, 1700000000 + n FROM repository, generate_series(1, 100) n;
	INSERT INTO comment (type, poster_id, issue_id, content, created_unix, updated_unix)
		SELECT 0, 1, id, 'Comment ' || n, created_unix + n, created_unix + n FROM issue, generate_series(1, 4) n`,
}

func newIssue(repository string) request {
	r := post("new issue", "/api/v1/repos/team/repo-"+repository+"/issues", "application/json", `{"title": "Build {{uuid}} failed"}`, `"number"`)
	r.Headers["X-WEBAUTH-USER"] = "team"
	return r
}

func giteaCases() []Case {
	const anyIssue = "/api/v1/repos/team/repo-{{int 1 50}}/issues/{{int 1 100}}"
	issue, comments := get("issue", anyIssue, `"Issue `), get("comments", anyIssue+"/comments", `"Comment `)
	anywhere := newIssue("{{int 1 50}}")
	everyday := []request{issue.times(5), comments.times(4), anywhere}
	report := &job{name: "reports", connections: 4, sql: `
		SELECT a.repo_id, count(*) FROM issue a JOIN issue b ON a.repo_id = b.repo_id AND lower(a.name) < lower(b.name) GROUP BY 1`}
	return []Case{{
		// A bot files every issue in one repository, whose counter of issues is held until the issue is committed.
		name: "gitea-one-repository", app: gitea, load: usualLoad, distance: 3 * time.Millisecond, tapped: true,
		requests: []request{issue, comments, newIssue("1").times(2)},
		truth:    subject.Truth{Limit: result.RowLock, Object: "public.issue_index", Request: anywhere.Name, Inside: true},
		fixed:    deployment{requests: []request{issue, comments, anywhere.times(2)}},
	}, {
		name: "gitea-reports", app: gitea, load: usualLoad, requests: everyday,
		truth:  subject.Truth{Limit: result.DBCPU, Background: report.name},
		broken: deployment{job: report},
	}, {
		name: "gitea-healthy", app: gitea, requests: everyday,
		load:  subject.Load{Rates: []int{8, 16, 32}},
		truth: subject.Truth{Limit: result.None, Healthy: true},
	}}
}

// Requests are signed in by a header, as behind a company's proxy.
const giteaConfig = `WORK_PATH = %s
[server]
HTTP_ADDR = %s
HTTP_PORT = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = postgres
HOST = %s
NAME = %s
USER = %s
PASSWD = %s
MAX_OPEN_CONNS = 30
MAX_IDLE_CONNS = 30
[security]
INSTALL_LOCK = true
[service]
ENABLE_REVERSE_PROXY_AUTHENTICATION = true
ENABLE_REVERSE_PROXY_AUTHENTICATION_API = true
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

func configureGitea(s *site) (address string, err error) {
	if address, err = freeAddress(); err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(address)
	db := s.database
	return address, s.write("app.ini", fmt.Sprintf(giteaConfig, s.home, host, port, db.Host, databaseOf(db), db.User.Username(), passwordOf(db)))
}

func giteaCommand(s *site, args ...string) proc.Command {
	git := "PATH=" + installed("gitea", "bin") + ":/usr/bin:/bin"
	return s.command([]string{git}, append([]string{installed("gitea", "bin/gitea"), "--config", s.path("app.ini")}, args...)...)
}

func installGitea(ctx context.Context, s *site) error {
	if _, err := configureGitea(s); err != nil {
		return err
	}
	return run(ctx, giteaCommand(s, "migrate"), giteaCommand(s, "admin", "user", "create",
		"--username", "team", "--email", "team@example.com", "--random-password", "--must-change-password=false"))
}

func serveGitea(ctx context.Context, s *site, _ deployment) (string, error) {
	address, err := configureGitea(s)
	if err != nil {
		return "", err
	}
	return "http://" + address, s.listen(ctx, address, giteaCommand(s, "web"))
}
