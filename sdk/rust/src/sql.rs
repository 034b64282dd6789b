//! The `[sql.statements]` of the plugin's `.toml`. Their writes commit with the job's success.
//!
//! ```
//! use wasmill_sdk::{Job, Result, json, sql, testing::Test};
//!
//! #[derive(serde::Deserialize)]
//! struct Account {
//!     id: i64,
//! }
//!
//! fn bill(_: Job) -> Result<()> {
//!     for account in sql::query::<Account>("due_accounts", ())? {
//!         sql::execute("add_invoice", json!({ "account": account?.id }))?;
//!     }
//!     Ok(())
//! }
//!
//! let mut test = Test::default().sql(|_, _| Ok(vec![json!({ "id": 7 })]));
//! test.run(bill, ()).unwrap();
//! assert_eq!(test.writes(), [("add_invoice".into(), json!({ "account": 7 }))]);
//! ```

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::sql as host;
use crate::json::parse_json;
pub use crate::types::sql::Error;

const BATCH_BYTES: usize = 512 << 10;
/// Added to each item's size, so that a batch of small items is bounded too.
const ITEM_OVERHEAD_BYTES: usize = 100;

fn convert_host_error(host::Failure { code, message }: host::Failure) -> Error {
    Error { code, message }
}

fn convert_json_error(error: serde_json::Error) -> Error {
    Error { code: "22023".into(), message: error.to_string() }
}

/// Runs `statement`, and returns the number of affected rows. `parameters` has a field for each `$name`, or is `()`.
pub fn execute(statement: &str, parameters: impl Serialize) -> Result<u64, Error> {
    execute_many(statement, [parameters])
}

/// Runs `statement` once for each of `items`, in batches of about 512 KiB, and returns the number of affected rows.
/// An error rolls back only its own batch.
pub fn execute_many(statement: &str, items: impl IntoIterator<Item: Serialize>) -> Result<u64, Error> {
    let (mut items, mut row_count) = (items.into_iter().peekable(), 0);
    while items.peek().is_some() {
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        while batch_bytes < BATCH_BYTES
            && let Some(item) = items.next()
        {
            batch.push(serde_json::to_string(&item).map_err(convert_json_error)?);
            batch_bytes += batch[batch.len() - 1].len() + ITEM_OVERHEAD_BYTES;
        }
        row_count += host::execute(statement, &batch).map_err(convert_host_error)?;
    }
    Ok(row_count)
}

/// Runs `statement`, and returns an iterator that fetches its rows lazily.
pub fn query<Row: DeserializeOwned>(statement: &str, parameters: impl Serialize) -> Result<Rows<Row>, Error> {
    let cursor = host::query(statement, &serde_json::to_string(&parameters).map_err(convert_json_error)?)
        .map_err(convert_host_error)?;
    Ok(Rows { cursor: Some(cursor), page: Vec::new().into_iter(), row: PhantomData })
}

/// Runs `statement`, and returns its first row, if it has one.
pub fn query_first<Row: DeserializeOwned>(statement: &str, parameters: impl Serialize) -> Result<Option<Row>, Error> {
    query(statement, parameters)?.next().transpose()
}

/// The rows of a [`query`]. Dropping it closes the cursor.
pub struct Rows<Row> {
    cursor: Option<u32>,
    page: std::vec::IntoIter<String>,
    row: PhantomData<Row>,
}

impl<Row: DeserializeOwned> Iterator for Rows<Row> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.page.len() == 0 {
            let cursor = self.cursor.take()?;
            match host::fetch(cursor) {
                Ok(page) => (self.cursor, self.page) = ((!page.is_empty()).then_some(cursor), page.into_iter()),
                Err(failure) => return Some(Err(convert_host_error(failure))),
            }
        }
        Some(parse_json(&self.page.next()?).map_err(convert_json_error))
    }
}

impl<Row> Drop for Rows<Row> {
    fn drop(&mut self) {
        if let Some(cursor) = self.cursor {
            host::close(cursor);
        }
    }
}
