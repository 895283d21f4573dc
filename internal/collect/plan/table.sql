SELECT json_build_object(
	'name', n.nspname || '.' || c.relname,
	'sql', format('%I.%I', n.nspname, c.relname),
	'parent', (SELECT pn.nspname || '.' || p.relname FROM pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace
		WHERE c.relispartition AND p.oid = pg_partition_root(c.oid)),
	'partitions', CASE WHEN c.relkind = 'p' THEN leaves.count END,
	'partition_key', pg_get_partkeydef(c.oid),
	'leaves', (SELECT json_object_agg(name, sql) FROM (SELECT ln.nspname || '.' || l.relname AS name, format('%I.%I', ln.nspname, l.relname) AS sql
		FROM pg_class l JOIN pg_namespace ln ON ln.oid = l.relnamespace
		WHERE c.relkind = 'p' AND l.relkind = 'r' AND l.oid = ANY (leaves.oids) ORDER BY l.relpages DESC, l.oid LIMIT 256) largest),
	'taken_names', (SELECT json_agg(relname ORDER BY relname) FROM (SELECT o.relname FROM pg_class o
		WHERE NOT c.relispartition AND o.relnamespace = n.oid AND o.relname ~ '_idx[0-9]*$' AND starts_with(o.relname, left(lower(c.relname), 40))
			AND NOT EXISTS (SELECT FROM pg_index WHERE indexrelid = o.oid AND indrelid = c.oid) LIMIT 1024) near),
	'bytes', leaves.bytes, 'planned_bytes', leaves.planned_bytes, 'planned_rows', leaves.planned, 'live_rows', leaves.live, 'dead_rows', leaves.dead,
	'changed_rows', leaves.changed, 'analyzed', leaves.analyzed,
	'autovacuum_off', leaves.unvacuumed OR NOT current_setting('autovacuum')::bool,
	'row_security', c.relrowsecurity, 'force_row_security', c.relforcerowsecurity, 'owner', pg_get_userbyid(c.relowner),

	'columns', (SELECT json_agg(json_build_object('name', attname, 'sql', quote_ident(attname), 'type', format_type(atttypid, NULL),
			'collation', (SELECT collname FROM pg_collation WHERE oid = attcollation AND collname <> 'default')) ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),

	'indexes', (SELECT json_agg(json_build_object(
			'name', i.relname, 'sql', format('%I.%I', n.nspname, i.relname), 'method', m.amname,
			'keys', (SELECT json_agg(concat_ws(' ', pg_get_indexdef(i.oid, k + 1, false),
					(SELECT 'COLLATE ' || quote_ident(collname) FROM pg_collation l WHERE l.oid = x.indcollation[k] AND collname <> 'default'
						AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = x.indkey[k] AND attcollation = l.oid)),
					(SELECT quote_ident(opcname) FROM pg_opclass WHERE oid = x.indclass[k] AND NOT opcdefault),
					(ARRAY[NULL, 'DESC NULLS LAST', 'NULLS FIRST', 'DESC'])[(x.indoption[k] & 3) + 1]) ORDER BY k)
				FROM generate_series(0, x.indnkeyatts - 1) k),
			'predicate', pg_get_expr(x.indpred, c.oid), 'unique', x.indisunique, 'invalid', NOT x.indisvalid,
			'bytes', pg_relation_size(i.oid), 'fast_update', gin.fast,
			'pending_limit_bytes', CASE WHEN gin.fast THEN gin.limit_bytes END) ORDER BY i.oid)
		FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid JOIN pg_am m ON m.oid = i.relam, LATERAL (
			SELECT m.amname = 'gin' AND coalesce(min(option_value) FILTER (WHERE option_name = 'fastupdate'), 'on')::bool AS fast,
				coalesce((min(option_value) FILTER (WHERE option_name = 'gin_pending_list_limit'))::bigint * 1024,
					pg_size_bytes(current_setting('gin_pending_list_limit'))) AS limit_bytes
			FROM pg_options_to_table(i.reloptions)) gin
		WHERE x.indrelid = c.oid),

	'sourced_triggers', (SELECT json_agg(json_build_object(
			'name', t.tgname, 'function', f.oid::regproc::text, 'each_row', t.tgtype & 1 <> 0, 'deferred', t.tginitdeferred,
			'events', ARRAY(SELECT event FROM (VALUES (4, 'INSERT'), (16, 'UPDATE'), (8, 'DELETE'), (32, 'TRUNCATE')) e (flag, event)
				WHERE t.tgtype & flag <> 0),
			'source', f.prosrc) ORDER BY t.tgname)
		FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid WHERE t.tgrelid = c.oid AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')),

	'policies', (SELECT json_agg(json_build_object(
			'name', p.polname, 'using', pg_get_expr(p.polqual, c.oid),
			'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
			'roles', (SELECT json_agg(rolname ORDER BY rolname) FROM pg_roles WHERE oid = ANY (p.polroles)),
			'functions', (SELECT json_agg(DISTINCT refobjid::regproc::text) FROM pg_depend
				WHERE classid = 'pg_policy'::regclass AND objid = p.oid AND refclassid = 'pg_proc'::regclass AND refobjid >= 16384)) ORDER BY p.polname)
		FROM pg_policy p WHERE p.polrelid = c.oid),

	'referenced_by', (SELECT json_agg(json_build_object(
			'name', k.conname, 'table', rn.nspname || '.' || r.relname,
			'columns', ARRAY(SELECT attname FROM unnest(k.conkey) WITH ORDINALITY u (attnum, place)
				JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum = u.attnum ORDER BY place),
			'referenced', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (k.confkey) ORDER BY attnum)) ORDER BY r.relpages DESC, k.oid)
		FROM pg_constraint k JOIN pg_class r ON r.oid = k.conrelid JOIN pg_namespace rn ON rn.oid = r.relnamespace
		WHERE k.confrelid = c.oid AND k.contype = 'f' AND k.conparentid = 0))

FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
	-- Expressions are then printed as in a plan. This query's own names are resolved by now.
	LATERAL (SELECT set_config('search_path', format('%I, public', n.nspname), true)) path,
	-- A standby counts no rows, so there the planner's figures stand in.
	LATERAL (
		WITH RECURSIVE tree (oid, kind) AS (
			SELECT c.oid, c.relkind
			UNION ALL SELECT inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid) FROM pg_inherits JOIN tree ON inhparent = tree.oid AND kind = 'p')
		SELECT count(*), array_agg(l.oid) AS oids, coalesce(sum(pg_relation_size(l.oid)), 0) AS bytes,
			sum(greatest(l.relpages, 0)) * current_setting('block_size')::bigint AS planned_bytes,
			coalesce(sum(l.reltuples::float8) FILTER (WHERE l.reltuples >= 0), -1) AS planned,
			sum(CASE WHEN pg_is_in_recovery() THEN greatest(l.reltuples, 0)::bigint ELSE pg_stat_get_live_tuples(l.oid) END) AS live,
			sum(pg_stat_get_dead_tuples(l.oid)) AS dead, sum(pg_stat_get_mod_since_analyze(l.oid)) AS changed,
			bool_or(pg_stat_get_analyze_count(l.oid) + pg_stat_get_autoanalyze_count(l.oid) > 0 OR pg_is_in_recovery() AND l.reltuples >= 0) AS analyzed,
			bool_or(EXISTS (SELECT FROM pg_options_to_table(l.reloptions)
				WHERE CASE WHEN option_name = 'autovacuum_enabled' THEN NOT option_value::bool END)) AS unvacuumed
		FROM tree JOIN pg_class l ON l.oid = tree.oid WHERE kind <> 'p') leaves
WHERE n.nspname || '.' || c.relname = $1::text AND c.relname = ANY ($2::text[]::name[]) AND c.relkind IN ('r', 'p', 'm', 'f')
LIMIT 1
