package apps

import (
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
	"github.com/chokepoint/chokepoint/tools/score/subject"
)

var triedLoad = subject.Load{Users: []int{1, 4}, Duration: 1200 * time.Millisecond, Warmup: 500 * time.Millisecond}

// Tried returns the cases whose fixed form is a change that the tool can try.
func Tried(seed uint64) []Case {
	issue := get("issue", "/issues/{{int 1 2000}}.json?include=journals", `"Note `)
	comments := get("comments", "/api/v1/repos/team/repo-{{int 1 50}}/issues/{{int 1 100}}/comments", `"Comment `)
	return []Case{{
		name: "tried-redmine-lost-index", app: redmine, load: triedLoad, seed: seed, requests: []request{issue},
		truth:  subject.Truth{Limit: result.DBCPU, Trial: &subject.Trial{Change: subject.Index, Of: `journalized_id`}},
		broken: lostJournalIndexes, fixed: journalIndex,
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
