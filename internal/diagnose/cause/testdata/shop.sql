CREATE EXTENSION pgstattuple;
CREATE TABLE countries (id int PRIMARY KEY, code text);
INSERT INTO countries SELECT i, 'c' || i FROM generate_series(1, 200) i;

CREATE TABLE users (
	id bigint PRIMARY KEY, email varchar(254) NOT NULL, name varchar(100), phone text, active boolean, country_id int,
	deleted_at timestamptz, tags text[], profile jsonb);
INSERT INTO users SELECT i, 'User' || i || '@example.com', md5(i::text), '555' || i, i % 20 > 0, i % 200 + 1,
	CASE WHEN i % 50 = 0 THEN now() END, ARRAY['t' || i % 5000], jsonb_build_object('ref', 'r' || i) FROM generate_series(1, 12000) i;
CREATE INDEX users_email ON users (email);

CREATE TABLE orders (
	id bigint PRIMARY KEY, user_id bigint REFERENCES users ON DELETE CASCADE, shop_id int, status varchar(20), total numeric, rank int,
	created_at timestamptz, shipped_at timestamptz);
INSERT INTO orders SELECT i, i % 11000 + 1, i % 4, (ARRAY['paid', 'sent'])[i % 2 + 1], i % 997, nullif(i % 1000, 0),
	'2024-01-01'::timestamptz + i * interval '1 hour', CASE WHEN i % 500 > 0 THEN now() END FROM generate_series(1, 24000) i;
CREATE INDEX orders_shop ON orders (shop_id);
-- As a table's renaming leaves it behind.
CREATE INDEX orders_user_id_idx ON countries (code);

CREATE SCHEMA "Odd ""Schema";
CREATE TABLE "Odd ""Schema"."A table.with a very long name, which leaves no room for more" (id int PRIMARY KEY, "order" int, "Größe" text);
INSERT INTO "Odd ""Schema"."A table.with a very long name, which leaves no room for more" SELECT i, i % 3000, md5(i::text) FROM generate_series(1, 12000) i;

CREATE TABLE events (at date, device int, serial int) PARTITION BY RANGE (at);
DO $$ BEGIN FOR i IN 0..19 LOOP
	EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)', i, '2024-01-01'::date + i, '2024-01-02'::date + i);
END LOOP; END $$;
INSERT INTO events SELECT '2024-01-01'::date + i % 20, i % 2999, i FROM generate_series(1, 24000) i;
CREATE INDEX ON events (serial);

CREATE TABLE broken (id int, code int);
INSERT INTO broken SELECT i, i / 2 FROM generate_series(1, 12000) i;

CREATE FUNCTION tenant() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 7; END';
CREATE FUNCTION may_see(int) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN $1 = 7; END';
CREATE TABLE notes (id int PRIMARY KEY, tenant_id int, title text);
INSERT INTO notes SELECT i, i % 500, md5(i::text) FROM generate_series(1, 12000) i;
CREATE TABLE files AS TABLE notes;
CREATE TABLE memos AS TABLE notes;
CREATE TABLE pages AS SELECT id, id % 2 + 7 AS tenant_id, title FROM notes;
CREATE INDEX ON notes (tenant_id);
CREATE INDEX ON pages (lower(title));
CREATE POLICY "Own notes" ON notes USING (tenant_id = tenant());
CREATE POLICY visible ON files USING (may_see(tenant_id));
CREATE POLICY own ON memos USING (tenant_id = coalesce(current_setting('app.tenant', true), '7')::int);
CREATE POLICY own ON pages USING (tenant_id = coalesce(current_setting('app.tenant', true), '7')::int);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
ALTER TABLE files ENABLE ROW LEVEL SECURITY;
ALTER TABLE memos ENABLE ROW LEVEL SECURITY;
ALTER TABLE pages ENABLE ROW LEVEL SECURITY;

CREATE TABLE payments (id int, amount int);
CREATE TABLE totals (amount numeric);
CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO totals SELECT sum(total) FROM orders; RETURN NEW; END';
CREATE TRIGGER keep_total AFTER INSERT ON payments FOR EACH ROW EXECUTE FUNCTION add_up();

CREATE TABLE posts (id int, words text[]) WITH (autovacuum_enabled = off);
CREATE INDEX posts_words ON posts USING gin (words);
CREATE TABLE jobs (id int PRIMARY KEY, payload text) WITH (autovacuum_enabled = off);
INSERT INTO jobs SELECT i, 'x' FROM generate_series(1, 20000) i;
CREATE TABLE imports (batch int, user_id bigint) WITH (autovacuum_enabled = off);
INSERT INTO imports SELECT 1, i FROM generate_series(1, 1000) i;

GRANT USAGE ON SCHEMA "Odd ""Schema" TO PUBLIC;
GRANT ALL ON ALL TABLES IN SCHEMA public, "Odd ""Schema" TO shop;
