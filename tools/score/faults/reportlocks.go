package faults

import (
	"context"
	"fmt"
	"time"

	"github.com/chokepoint/chokepoint/internal/result"
)

// https://github.com/LemmyNet/lemmy/pull/3732
func reportEveryTotal(d *draw) Case {
	m := d.mix(3, brisk)
	// The trigger locks in order, so that no deadlock adds a second limit.
	m.setup += fmt.Sprintf(`
		CREATE TABLE server_totals (server_id int PRIMARY KEY, replies bigint NOT NULL DEFAULT 0);
		INSERT INTO server_totals SELECT generate_series(1, %d);
		CREATE TABLE replies (id bigserial PRIMARY KEY, topic_id bigint NOT NULL, body text NOT NULL);
		CREATE INDEX ON replies (topic_id, id);
		CREATE FUNCTION count_reply() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE server_totals SET replies = replies + 1
			WHERE server_id IN (SELECT server_id FROM server_totals ORDER BY server_id FOR UPDATE);
			RETURN NULL;
		END $$;
		CREATE TRIGGER counted AFTER INSERT ON replies FOR EACH ROW EXECUTE FUNCTION count_reply();
		ANALYZE server_totals;`, d.between(1200, 1600))
	render := pause(d.millis(3, 6))
	reply := sequence(execOwn(`INSERT INTO replies (topic_id, body) VALUES ($1, 'Agreed.')`), render)
	m.fault(d.between(10, 14), "POST reply", reply, reply)
	m.add(d.between(15, 20), "GET thread", sequence(execOwn(`SELECT id, body FROM replies WHERE topic_id = $1 ORDER BY id LIMIT 50`), render))
	c := m.report(roomy, Truth{Limit: result.RowLock, Object: "public.server_totals"})
	c.RepairSQL = `DELETE FROM server_totals WHERE server_id > 1; CLUSTER server_totals USING server_totals_pkey; ANALYZE server_totals`
	return c.named("report-every-total", "a trigger counts each reply in the row of every known server, where one row is meant")
}

// https://github.com/basicmachines-co/basic-memory/issues/1526
func reportIndexOnEachUse(d *draw) Case {
	const ensureIndex = `CREATE INDEX IF NOT EXISTS passages_by_note ON passages (note_id)`
	m := d.mix(2, usual)
	m.setup += `CREATE TABLE passages (id bigserial PRIMARY KEY, note_id bigint NOT NULL, body text NOT NULL);
		INSERT INTO passages (note_id, body) SELECT g % 1000 + 1, md5(g::text) FROM generate_series(1, 5000) g;
		ANALYZE passages;` + ensureIndex + ";"
	embed := pause(d.millis(35, 50))
	m.add(d.between(22, 28), "PUT note", transaction(execOwn(`INSERT INTO passages (note_id, body) VALUES ($1, 'A new passage.')`), embed))
	// Writers share the table, until a search asks for it between them.
	search := sequence(execOwn(`SELECT id, body FROM passages WHERE note_id = $1 LIMIT 10`), pause(d.millis(8, 14)))
	lookUpIndex := exec(`SELECT to_regclass('passages_by_note')`)
	m.fault(d.between(28, 34), "GET search", sequence(exec(ensureIndex), search), sequence(lookUpIndex, search))
	return m.report(roomy, Truth{Limit: result.TableLock, Object: "public.passages"}).
		named("report-index-on-each-use", "a search creates an index if it does not exist, and so locks writers out though it does")
}

// underNewKey runs s on a key that nobody has used, and that sorts last.
func underNewKey(s step) step {
	return func(ctx context.Context, r request) error {
		r.id = time.Now().UnixNano()
		return s(ctx, r)
	}
}

// https://github.com/xmtp/xmtp-node-go/pull/393
func reportFalseConflicts(d *draw) Case {
	m := d.mix(3, usual)
	m.setup += `CREATE TABLE key_changes (id bigserial PRIMARY KEY, mailbox bigint NOT NULL, proof text NOT NULL);
		INSERT INTO key_changes (mailbox, proof) SELECT g, md5(g::text) FROM generate_series(1, 10000) g;
		CREATE INDEX ON key_changes (mailbox);
		ANALYZE key_changes;`
	history := execOwn(`SELECT proof FROM key_changes WHERE mailbox = $1 ORDER BY id`)
	register := sequence(history, pause(d.millis(25, 35)), execOwn(`INSERT INTO key_changes (mailbox, proof) VALUES ($1, 'signed')`))
	at := func(isolation string, s step) step {
		return underNewKey(retrying(serializationFailure, transaction(exec(`SET TRANSACTION ISOLATION LEVEL `+isolation), s)))
	}
	m.fault(d.between(20, 26), "POST register",
		at("SERIALIZABLE", register), at("REPEATABLE READ", sequence(execOwn(`SELECT pg_advisory_xact_lock($1)`), register)))
	m.add(d.between(12, 18), "GET keys", sequence(history, pause(d.millis(8, 14))))
	return m.report(roomy, Truth{Limit: result.Conflicts, Findings: kinds(result.SerializationFailures)}).
		named("report-false-conflicts", "serializable transactions on different keys conflict, as a read that finds nothing locks a whole page")
}

// https://github.com/mattermost/mattermost/pull/36515
func reportLoginMutex(d *draw) Case {
	m := d.mix(3, brisk)
	m.setup += `CREATE TABLE members (id bigint PRIMARY KEY, password_hash text NOT NULL, failed_logins int NOT NULL DEFAULT 0);
		INSERT INTO members SELECT g, md5(g::text) FROM generate_series(1, 1000) g;
		ANALYZE members;`
	login := sequence(
		execOwn(`SELECT password_hash, failed_logins FROM members WHERE id = $1`),
		burn(d.millis(35, 50)),
		execOwn(`UPDATE members SET failed_logins = 0 WHERE id = $1`))
	claimAttempt := execOwn(`UPDATE members SET failed_logins = failed_logins + 1 WHERE id = $1 AND failed_logins < 10`)
	m.fault(d.between(10, 14), "POST login", atMost(1, login), sequence(claimAttempt, login))
	c := m.report(roomy, Truth{Limit: result.ServiceSerial, Inside: true})
	return c.named("report-login-mutex", "one mutex guards every member's count of failed logins, and so all hashing keeps to one core")
}
