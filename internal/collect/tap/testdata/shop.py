"""Sells through psycopg, as drivers_test.go describes. Arguments: a style and a URL."""
import contextlib
import sys

style, url = sys.argv[1:]
if style == "psycopg2":
    import psycopg2 as driver
else:
    import psycopg as driver

db = driver.connect(url)
for add in [1] * 20 + [-100, 1]:
    restock, tickets = db.cursor(), db.cursor()
    try:
        with db.pipeline() if style == "pipeline" else contextlib.nullcontext():
            restock.execute("UPDATE stock SET n = n + %s WHERE id = %s", (add, 1))
            db.cursor().execute("INSERT INTO orders VALUES (%s)", (add,))
            tickets.execute("SELECT count(*) FROM tickets WHERE id > %s", (add,))
        counts = restock.rowcount, tickets.fetchone()[0]
        db.commit()
        print(*counts)
    except driver.Error as error:
        print(error.diag.sqlstate)
        db.rollback()
db.close()
