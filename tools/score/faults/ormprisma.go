package faults

import "fmt"

// prisma is a model of Prisma 6, and a findMany of it through node-postgres.
func prisma(d *draw, watcher Watcher, where string, v values, index string) Case {
	name := d.pick("Post", "BlogEntry", "SupportTicket")
	t := table(`"public".` + quote(name))
	m := model{schema: "public", scanned: name, setup: t.in(fmt.Sprintf(`
		CREATE TABLE @ ("id" INTEGER NOT NULL, "authorId" INTEGER NOT NULL, "title" TEXT NOT NULL, "externalId" TEXT NOT NULL, "createdAt" TIMESTAMP(3) NOT NULL);
		INSERT INTO @ SELECT g, g %% 2003, md5(g::text), md5(g::text), now() - g * interval '1 minute' FROM generate_series(1, %d) g;
		ALTER TABLE @ ADD PRIMARY KEY ("id");`, d.rows(75_000, 90_000)))}
	query := t.in(`SELECT @."id", @."authorId", @."title", @."externalId", @."createdAt" FROM @ WHERE ` + where)
	return m.lacks(d, watcher, unnamed(query, v), index)
}

func prismaLatest(d *draw) Case {
	page := func(id int64) []any { return []any{id, 10, 0} }
	return prisma(d, Reader, `@."authorId" = $1 ORDER BY @."createdAt" DESC LIMIT $2 OFFSET $3`, page, `("authorId", "createdAt")`).
		named("orm-prisma-latest", "where: {authorId}, orderBy: {createdAt: 'desc'}, take: 10")
}

func prismaInsensitive(d *draw) Case {
	part := func(id int64) []any { return []any{"%" + fragment(id) + "%", 0} }
	return prisma(d, Reader, `@."title" ILIKE $1 OFFSET $2`, part, `USING gin (title gin_trgm_ops)`).
		named("orm-prisma-ilike", "where: {title: {contains, mode: 'insensitive'}}")
}

func prismaIn(d *draw) Case {
	three := func(id int64) []any { return []any{token(id), token(id + 1), token(id + 2), 0} }
	return prisma(d, Owner, `@."externalId" IN ($1,$2,$3) OFFSET $4`, three, `("externalId")`).
		named("orm-prisma-in", "where: {externalId: {in: […]}}")
}
