// Sells through node-postgres, as drivers_test.go describes. The argument is a URL.
const { Client } = require("pg");

async function main() {
  const client = new Client({ connectionString: process.argv[2] });
  await client.connect();
  for (const add of [...Array(20).fill(1), -100, 1]) {
    try {
      await client.query("BEGIN");
      const restock = await client.query("UPDATE stock SET n = n + $1 WHERE id = $2", [add, 1]);
      await client.query({ name: "order", text: "INSERT INTO orders VALUES ($1)", values: [add] });
      const tickets = await client.query("SELECT count(*) FROM tickets WHERE id > $1", [add]);
      await client.query("COMMIT");
      console.log(`${restock.rowCount} ${tickets.rows[0].count}`);
    } catch (error) {
      console.log(error.code);
      await client.query("ROLLBACK");
    }
  }
  await client.end();
}

main();
