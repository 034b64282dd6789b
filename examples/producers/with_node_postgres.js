// Usage: node with_node_postgres.js CUSTOMER CENTS

import pg from "pg";

const [customer, cents] = process.argv.slice(2);
const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
await client.connect();
try {
  await client.query("begin");
  // Without JSON.stringify, node-postgres would send an array as a Postgres array.
  await client.query("select wasmill.enqueue('hello', $1, tenant => $2)", [JSON.stringify({ name: customer }), customer]);
  // If this fails, the job never runs.
  await client.query("insert into orders (customer, cents) values ($1, $2)", [customer, cents]);
  await client.query("commit");
} finally {
  await client.end();
}
