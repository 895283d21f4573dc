package apps

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

var triedLoad = subject.Load{Users: []int{1, 4}, Duration: 1200 * time.Millisecond, Warmup: 500 * time.Millisecond}

// Tried returns the cases whose fixed form is a change that the tool can try.
func Tried(seed uint64) []Case {
	list := get("issues", "/issues.json?limit=5", `"Issue `)
	comments := get("comments", "/api/v1/repos/team/repo-{{int 1 50}}/issues/{{int 1 100}}/comments", `"Comment `)
	return []Case{{
		// The tracker has grown, and each page of its list counts all open issues.
		name: "tried-redmine-count", app: redmine, load: triedLoad, seed: seed, requests: []request{list},
		truth: subject.Truth{Limit: result.DBCPU, Trial: &subject.Trial{Change: subject.Drop, Of: `count\(\*\) FROM "issues"`}},
		broken: deployment{
			sql: `INSERT INTO issues (id, project_id, tracker_id, status_id, priority_id, author_id, subject, root_id, lft, rgt, created_on, updated_on)
				SELECT n, n % 20 + 1, 1, 1, (SELECT min(priority_id) FROM issues), 1, 'Issue ' || n, n, 1, 2, now(), now()
				FROM generate_series(2001, 250000) n;
			ANALYZE issues`,
			sqlOnceUp: "VACUUM issues",
		},
		fixed: deployment{patch: `IssueQuery.define_method(:issue_count) { 250_000 }`},
	}, {
		// Gitea makes the index again when it restarts, which is the fix.
		name: "tried-gitea-lost-index", app: gitea, load: triedLoad, seed: seed, requests: []request{comments},
		truth: subject.Truth{Limit: result.DBCPU, Trial: &subject.Trial{Change: subject.Index, Of: `issue_id`}},
		broken: deployment{
			sql: `INSERT INTO comment (type, poster_id, issue_id, content, created_unix, updated_unix)
				SELECT 0, 1, 5001 + n / 4, 'Old', 1600000000 + n, 1600000000 + n FROM generate_series(1, 130000) n;
				ANALYZE comment`,
			sqlOnceUp: `DROP INDEX "IDX_comment_issue_id"`,
		},
	}}
}
