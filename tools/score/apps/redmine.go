package apps

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/chokepoint/chokepoint/internal/proc"
	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

// redmine is Rails in one Puma process. A request keeps its connection from its
// first statement to its end.
var redmine = &application{name: "redmine", migrate: installRedmine, serve: serveRedmine, content: `
	INSERT INTO settings (name, value) VALUES ('rest_api_enabled', '1');
	INSERT INTO projects (id, name, identifier, lft, rgt, created_on, updated_on)
		SELECT n, 'Project ' || n, 'project-' || n, 2 * n - 1, 2 * n, now(), now() FROM generate_series(1, 20) n;
	INSERT INTO enabled_modules (project_id, name) SELECT id, 'issue_tracking' FROM projects;
	INSERT INTO projects_trackers (project_id, tracker_id) SELECT p.id, t.id FROM projects p, trackers t;
	INSERT INTO issues (id, project_id, tracker_id, status_id, priority_id, author_id, subject, root_id, lft, rgt, created_on, updated_on)
		SELECT n, n % 20 + 1, 1, 1, (SELECT min(id) FROM enumerations WHERE type = 'IssuePriority'), 1, 'Issue ' || n, n, 1, 2, now(), now()
		FROM generate_series(1, 2000) n;
	INSERT INTO journals (journalized_id, journalized_type, user_id, notes, created_on)
		SELECT n % 2000 + 1, 'Issue', 1, 'Note ' || n, now() FROM generate_series(1, 6000) n`,
}

func redmineCases() []Case {
	issue := get("issue", "/issues/{{int 1 2000}}.json?include=journals", `"Note `)
	project := get("project", "/projects/project-{{int 1 20}}.json", `"Project `)
	statuses := get("statuses", "/issue_statuses.json", `"issue_statuses"`)
	return []Case{{
		// Puma's threads were raised, and the pool was not.
		name: "redmine-small-pool", app: redmine, load: slowLoad, distance: 5 * time.Millisecond,
		requests: []request{issue.times(2), project, statuses},
		truth:    subject.Truth{Limit: result.Pool},
		broken:   deployment{pool: 2}, fixed: deployment{pool: pumaThreads},
	}, {
		// The tracker has a long history, and a restore has lost the indexes that find an issue's part of it.
		name: "redmine-lost-index", app: redmine, load: slowLoad,
		requests: []request{issue.times(2), project, statuses},
		truth:    subject.Truth{Limit: result.DBCPU, Request: issue.Name},
		broken:   lostJournalIndexes, fixed: journalIndex,
	}}
}

var (
	lostJournalIndexes = deployment{sql: `
		DROP INDEX journals_journalized_id, index_journals_on_journalized_id, index_journals_on_user_id, index_journals_on_created_on;
		INSERT INTO journals (journalized_id, journalized_type, user_id, notes, created_on)
			SELECT 2001 + n / 3, 'Issue', 1, 'Note', now() FROM generate_series(1, 2500000) n;
		ANALYZE journals`}
	journalIndex = deployment{sql: "CREATE INDEX ON journals (journalized_id, journalized_type)"}
)

const pumaThreads = 16

func ruby(s *site, args ...string) proc.Command {
	c := s.command(append(libraries("redmine"),
		searchPath("RUBYLIB", unpacked("redmine",
			"usr/lib/ruby/vendor_ruby", "usr/lib/*/ruby/vendor_ruby/[0-9]*", "usr/lib/ruby/[0-9]*", "usr/lib/*/ruby/[0-9]*")),
		searchPath("GEM_PATH", unpacked("redmine",
			"usr/share/rubygems-integration/*", "usr/lib/*/rubygems-integration/*", "usr/lib/ruby/gems/*")),
		"RAILS_ENV=production", "REDMINE_LANG=en", "SECRET_KEY_BASE="+rand.Text(),
	), append([]string{firstUnpacked("redmine", "usr/bin/ruby")}, args...)...)
	c.Dir = s.path("redmine")
	return c
}

// copyRedmine gives the site a copy of the code, since Rails writes beside it.
func copyRedmine(ctx context.Context, s *site, pool int) error {
	const instance = "redmine/instances/default/"
	err := run(ctx,
		s.command(nil, "cp", "-R", installed("redmine", "usr/share/redmine"), "redmine"),
		s.command(nil, "rm", "redmine/instances", "redmine/Gemfile.lock"), // links out of the copy
		s.command(nil, "mkdir", "-p", instance+"config", instance+"log", instance+"tmp"))
	if err != nil {
		return err
	}
	return errors.Join(
		s.write("redmine/Gemfile.local", "gem 'pg'\ngem 'puma'\n"),
		s.write(instance+"config/database.yml", fmt.Sprintf("production: {adapter: postgresql, url: %q, pool: %d}\n", s.database, pool)),
		run(ctx, ruby(s, firstUnpacked("redmine", "usr/bin/bundle"), "lock", "--local")))
}

func installRedmine(ctx context.Context, s *site) error {
	if err := copyRedmine(ctx, s, pumaThreads); err != nil {
		return err
	}
	if err := run(ctx, ruby(s, "bin/rails", "db:migrate"), ruby(s, "bin/rails", "redmine:load_default_data")); err != nil {
		return err
	}
	return os.RemoveAll(s.path("redmine"))
}

func serveRedmine(ctx context.Context, s *site, d deployment) (string, error) {
	if err := copyRedmine(ctx, s, cmp.Or(d.pool, pumaThreads)); err != nil {
		return "", err
	}
	address, err := freeAddress()
	if err != nil {
		return "", err
	}
	puma := ruby(s, firstUnpacked("redmine", "usr/bin/puma"), "--bind", "tcp://"+address, "--threads", fmt.Sprintf("%[1]d:%[1]d", pumaThreads))
	return "http://" + address, s.listen(ctx, address, puma)
}
