// Sells through node-postgres, as package drivers describes.
const http = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { Pool } = require("pg");

const { DATABASE_URL, PORT, POOL, CALL_MS, UPDATE_LAST } = process.env;
const pool = new Pool({ connectionString: DATABASE_URL, max: Number(POOL) });

async function sell() {
  const db = await pool.connect();
  const update = () => db.query("UPDATE stock SET n = n - $1 WHERE id = $2", [1, 1]);
  try {
    await db.query("BEGIN");
    if (UPDATE_LAST !== "true") await update();
    await db.query("INSERT INTO sales (n) VALUES ($1)", [1]);
    await sleep(Number(CALL_MS));
    if (UPDATE_LAST === "true") await update();
    await db.query("COMMIT");
    db.release();
    return 204;
  } catch {
    db.release(true);
    return 500;
  }
}

http
  .createServer(async (_, reply) => reply.writeHead(await sell()).end())
  .listen(Number(PORT), "127.0.0.1", () => console.log("ready"));
