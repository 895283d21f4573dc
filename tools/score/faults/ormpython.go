package faults

import (
	"fmt"
	"strings"
)

// django is a model of Django 3.2, and a query of it through psycopg2. where is
// a format, in which @ is the table.
func django(d *draw, watcher Watcher, where string, v values, index string) Case {
	t := d.table()
	m := model{schema: "public", scanned: string(t), setup: t.in(fmt.Sprintf(`
		CREATE TABLE "@" ("id" bigserial NOT NULL, "customer_ref" integer NOT NULL, "status" varchar(20) NOT NULL,
			"email" varchar(254) NOT NULL, "title" varchar(200) NOT NULL, "sku" varchar(40) NOT NULL,
			"attributes" jsonb NOT NULL, "created_at" timestamp with time zone NOT NULL);
		INSERT INTO "@" SELECT g, g %% 2003, (ARRAY['paid', 'paid', 'open', 'void'])[g %% 4 + 1], 'Buyer' || g || chr(64) || 'example.com',
			md5(g::text), md5(g::text), jsonb_build_object('batch', g / 5, 'gift', g %% 2 = 0), now() - g * interval '1 minute'
		FROM generate_series(1, %d) g;
		ALTER TABLE "@" ADD PRIMARY KEY (id);`, d.rows(60_000, 75_000)))}
	const selectAll = `SELECT "@"."id", "@"."customer_ref", "@"."status", "@"."email", "@"."title", "@"."sku", "@"."attributes", "@"."created_at" FROM "@" WHERE `
	return m.lacks(d, watcher, inlined(t.in(selectAll)+strings.ReplaceAll(where, `"@"`, t.in(`"@"`)), v), index)
}

func djangoLatest(d *draw) Case {
	return django(d, Reader, `("@"."customer_ref" = %d AND "@"."status" = 'paid') ORDER BY "@"."created_at" DESC LIMIT 20`, own, `(customer_ref, status, created_at)`).
		named("orm-django-latest", "filter(customer_ref=…, status=…).order_by('-created_at')[:20]")
}

func djangoIExact(d *draw) Case {
	return django(d, Reader, `UPPER("@"."email"::text) = UPPER('buyer%d@example.com') LIMIT 21`, own, `(upper(email))`).
		named("orm-django-iexact", "get(email__iexact=…)")
}

func djangoIContains(d *draw) Case {
	part := func(id int64) []any { return []any{fragment(id)} }
	return django(d, Owner, `UPPER("@"."title"::text) LIKE UPPER('%%%s%%') ORDER BY "@"."title" ASC LIMIT 25`, part, `USING gin (upper(title) gin_trgm_ops)`).
		named("orm-django-icontains", "filter(title__icontains=…).order_by('title')[:25]")
}

// wordsCollation copies one that this server has. The planner takes none of them for C.
const wordsCollation = `DO $$ BEGIN EXECUTE format('CREATE COLLATION words FROM %I', (
	SELECT max(collname) FROM pg_collation WHERE collname IN ('en_US.utf8', 'en_US.UTF-8', 'en-US-x-icu', 'C.utf8'))); END $$;`

// djangoStartsWith has a collation other than C, as most databases do, under
// which a plain B-tree cannot serve a prefix.
func djangoStartsWith(d *draw) Case {
	c := django(d, Reader, `"@"."sku"::text LIKE '%.6s%%'`, ownToken, `(sku varchar_pattern_ops)`)
	c.Setup = wordsCollation + strings.Replace(c.Setup, `"sku" varchar(40)`, `"sku" varchar(40) COLLATE words`, 1)
	return c.named("orm-django-startswith", "filter(sku__startswith=…)")
}

func djangoJSONContains(d *draw) Case {
	return django(d, Reader, `"@"."attributes" @> '{"batch": %d}'`, own, `USING gin (attributes jsonb_path_ops)`).
		named("orm-django-json", "filter(attributes__contains={'batch': …})")
}

// library is two models of SQLAlchemy 2.0, whose driver, asyncpg, prepares each statement.
func library(d *draw) (m model, authors, books table) {
	authors, books = d.table(), d.table()
	rows := d.rows(100_000, 130_000)
	return model{schema: "public", scanned: string(books), setup: fmt.Sprintf(`
		CREATE TABLE %[1]s (id SERIAL NOT NULL, name VARCHAR, PRIMARY KEY (id));
		INSERT INTO %[1]s SELECT g, md5(g::text) FROM generate_series(1, %[3]d / 10) g;
		CREATE TABLE %[2]s (id SERIAL NOT NULL, author_id INTEGER, isbn VARCHAR, withdrawn BOOLEAN);
		INSERT INTO %[2]s SELECT g, g %% (%[3]d / 10) + 1, md5(g::text), g %% 47 = 0 FROM generate_series(1, %[3]d) g;
		ALTER TABLE %[2]s ADD PRIMARY KEY (id), ADD FOREIGN KEY (author_id) REFERENCES %[1]s (id);`, authors, books, rows)}, authors, books
}

func alchemyExists(d *draw) Case {
	m, authors, books := library(d)
	query := fmt.Sprintf("SELECT %[1]s.id, %[1]s.name \nFROM %[1]s \nWHERE %[1]s.id = $1::INTEGER AND (EXISTS (SELECT 1 \nFROM %[2]s \n"+
		"WHERE %[1]s.id = %[2]s.author_id AND %[2]s.withdrawn = true))", authors, books)
	return m.lacks(d, Reader, prepared(query, own), `(author_id)`).
		named("orm-sqlalchemy-exists", "where(Author.id == …, Author.books.any(Book.withdrawn == True))")
}

func alchemyAny(d *draw) Case {
	m, _, books := library(d)
	query := books.in("SELECT @.id, @.author_id, @.isbn, @.withdrawn \nFROM @ \nWHERE @.isbn = ANY ($1::VARCHAR[])")
	three := func(id int64) []any { return []any{[]string{token(id), token(id + 1), token(id + 2)}} }
	return m.lacks(d, Owner, prepared(query, three), `(isbn)`).named("orm-sqlalchemy-any", "where(Book.isbn == any_(…))")
}

func alchemyOddNames(d *draw) Case {
	m := model{schema: d.pick("Sales-EU", "Stock 2"), scanned: d.pick(`Line "Items"`, `Kid's "Sizes"`)}
	t := table(quote(m.schema) + "." + quote(m.scanned))
	m.setup = `CREATE SCHEMA ` + quote(m.schema) + t.in(fmt.Sprintf(`;
		CREATE TABLE @ (id SERIAL NOT NULL, "group" INTEGER, "Größe (cm)" INTEGER);
		INSERT INTO @ SELECT g, g %% 2003, g %% 190 FROM generate_series(1, %d) g;
		ALTER TABLE @ ADD PRIMARY KEY (id);`, d.rows(110_000, 140_000)))
	query := t.in("SELECT @.id, @.\"group\", @.\"Größe (cm)\" \nFROM @ \n" +
		"WHERE @.\"group\" = $1::INTEGER AND @.\"Größe (cm)\" >= $2::INTEGER ORDER BY @.\"Größe (cm)\" \n LIMIT $3::INTEGER")
	return m.lacks(d, Owner, prepared(query, func(id int64) []any { return []any{id, 60, 10} }), `("group", "Größe (cm)")`).
		named("orm-sqlalchemy-odd-names", "equality, a range and an order, on names with quotes, spaces, umlauts and a reserved word")
}
