package faults

import (
	"fmt"
	"time"
)

// rails is a model of Active Record 6.1, which prepares some statements and not others.
func rails(d *draw) (model, table) {
	t := d.table()
	return model{schema: "public", scanned: string(t), setup: t.in(fmt.Sprintf(`
		CREATE TABLE "@" ("id" bigserial, "commentable_type" character varying, "commentable_id" bigint, "email" character varying,
			"token" character varying, "tags" character varying[], "account_id" bigint, "deleted_at" timestamp,
			"created_at" timestamp(6) NOT NULL, "updated_at" timestamp(6) NOT NULL);
		INSERT INTO "@" SELECT g, (ARRAY['Post', 'Photo', 'Video'])[g %% 3 + 1], g %% 4001, 'Reader' || g || chr(64) || 'example.com',
			md5(g::text), ARRAY['topic' || g %% 9973, 'lang' || g %% 5], g %% 5003, CASE WHEN g %% 7 = 0 THEN now() END,
			now() - g * interval '1 minute', now()
		FROM generate_series(1, %d) g;
		ALTER TABLE "@" ADD PRIMARY KEY (id);`, d.rows(65_000, 80_000)))}, t
}

func railsPolymorphic(d *draw) Case {
	m, t := rails(d)
	query := t.in(`SELECT "@".* FROM "@" WHERE "@"."commentable_id" = $1 AND "@"."commentable_type" = $2 ORDER BY "@"."created_at" ASC`)
	return m.lacks(d, Reader, prepared(query, func(id int64) []any { return []any{id, "Post"} }), `(commentable_id, commentable_type)`).
		named("orm-rails-polymorphic", "post.comments.order(:created_at), of a polymorphic association")
}

func railsSoftDelete(d *draw) Case {
	m, t := rails(d)
	query := t.in(`SELECT "@".* FROM "@" WHERE "@"."deleted_at" IS NULL AND "@"."account_id" = $1 ORDER BY "@"."id" DESC LIMIT $2`)
	return m.lacks(d, Reader, prepared(query, func(id int64) []any { return []any{id, 25} }), `(account_id, id) WHERE deleted_at IS NULL`).
		named("orm-rails-soft-delete", "where(deleted_at: nil).where(account_id: …).order(id: :desc).limit(25)")
}

func railsUniqueness(d *draw) Case {
	m, t := rails(d)
	query := t.in(`SELECT 1 AS one FROM "@" WHERE LOWER("@"."email") = LOWER($1) LIMIT $2`)
	unused := func(id int64) []any { return []any{fmt.Sprintf("New%d@example.com", id), 1} }
	return m.lacks(d, Reader, unnamed(query, unused), `(lower(email))`).
		named("orm-rails-lower", "exists? with a comparison that ignores case, as a uniqueness validation makes")
}

func railsArrayContains(d *draw) Case {
	m, t := rails(d)
	query := t.in(`SELECT "@".* FROM "@"`) + ` WHERE (tags @> ARRAY['topic%d']::varchar[])`
	return m.lacks(d, Owner, inlined(query, own), `USING gin (tags)`).named("orm-rails-array", "where('tags @> ARRAY[?]::varchar[]', …)")
}

func railsUpdateAll(d *draw) Case {
	m, t := rails(d)
	touch := func(id int64) []any { return []any{time.Now().Format(time.DateTime), token(id)} }
	return m.lacks(d, Owner, unnamed(t.in(`UPDATE "@" SET "updated_at" = $1 WHERE "@"."token" = $2`), touch), `(token)`).
		named("orm-rails-update-all", "where(token: …).update_all(updated_at: …)")
}
