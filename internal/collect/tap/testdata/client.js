// Prints what node-postgres gets from the database at the URL in argv[2].
const { Client } = require("pg");

async function main() {
  const client = new Client({ connectionString: process.argv[2] });
  await client.connect();
  await client.query("CREATE TEMP TABLE t (id int PRIMARY KEY, name text)");
  await client.query("BEGIN");
  for (let id = 0; id < 10; id++) {
    await client.query({ name: "add", text: "INSERT INTO t VALUES ($1, $2)", values: [id, `né ${id}`] });
  }
  await client.query("COMMIT");
  await client.query("INSERT INTO t VALUES ($1)", [1]).catch((error) => console.log(error.code));
  // With `rows`, each page is an Execute and a Flush.
  const paged = await client.query({ text: "SELECT * FROM t WHERE id >= $1 ORDER BY id", values: [0], rows: 3 });
  console.log(JSON.stringify(paged.rows));
  await client.end();
}

main();
