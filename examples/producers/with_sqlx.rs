use serde_json::json;
use sqlx::{Connection, PgConnection};

pub async fn place_order(connection: &mut PgConnection, customer: &str, cents: i32) -> sqlx::Result<()> {
    let mut transaction = connection.begin().await?;
    sqlx::query("select wasmill.enqueue('hello', $1::jsonb, tenant => $2)")
        .bind(json!({ "name": customer }).to_string())
        .bind(customer)
        .execute(&mut *transaction)
        .await?;
    // If this fails, the job never runs.
    sqlx::query("insert into orders (customer, cents) values ($1, $2)")
        .bind(customer)
        .bind(cents)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await
}
