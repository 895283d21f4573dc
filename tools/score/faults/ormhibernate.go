package faults

import (
	"fmt"
	"time"
)

// hibernate is two entities of Hibernate 3.6, in tables with reserved names. Its
// driver prepares a statement that it runs often.
func hibernate(d *draw) model {
	return model{schema: "public", scanned: "order", setup: fmt.Sprintf(`
		create table "user" (id int8 not null, login varchar(255) unique, primary key (id));
		insert into "user" select g, md5(g::text) from generate_series(1, %[1]d / 10) g;
		create table "order" (id int8 not null, cart_key varchar(255), placed_at timestamp, total int8, user_id int8);
		insert into "order" select g, md5(g::text), timestamp '2024-01-01' + g * 7919 %% %[1]d * interval '1 minute', g %% 500, g %% (%[1]d / 10) + 1
		from generate_series(1, %[1]d) g;
		alter table "order" add primary key (id), add foreign key (user_id) references "user";`, d.rows(100_000, 130_000))}
}

const selectPurchases = `select purchase0_.id as id1_, purchase0_.cart_key as cart2_1_, purchase0_.user_id as user5_1_, ` +
	`purchase0_.placed_at as placed3_1_, purchase0_.total as total1_ from "order" purchase0_ `

func hibernateJoin(d *draw) Case {
	const query = selectPurchases + `inner join "user" customer1_ on purchase0_.user_id=customer1_.id where customer1_.login=$1`
	return hibernate(d).lacks(d, Reader, prepared(query, ownToken), `(user_id)`).
		named("orm-hibernate-join", "select p from Purchase p join p.customer c where c.login = :login")
}

func hibernateRange(d *draw) Case {
	const query = selectPurchases + `where purchase0_.placed_at between $1 and $2 order by purchase0_.placed_at limit $3`
	hour := func(id int64) []any {
		from := time.Date(2024, 1, 1, int(id), 0, 0, 0, time.UTC)
		return []any{from, from.Add(time.Hour), 50}
	}
	return hibernate(d).lacks(d, Reader, prepared(query, hour), `(placed_at)`).
		named("orm-hibernate-range", "from Purchase p where p.placedAt between :from and :to order by p.placedAt")
}

func hibernateDelete(d *draw) Case {
	return hibernate(d).lacks(d, Owner, prepared(`delete from "order" where cart_key=$1`, ownToken), `(cart_key)`).
		named("orm-hibernate-delete", "delete from Purchase p where p.cartKey = :key")
}
