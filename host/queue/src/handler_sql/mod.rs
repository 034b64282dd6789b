//! Runs a handler's SQL in one transaction, which commits together with the job's success.
//!
//! `statement` parses an operator's statement with the `lexer`. `transaction` begins and ends the transaction.
//! `calls` has the operations that run inside it, each in its own `savepoint`. `cursor` tracks the open
//! queries, and `response` accumulates what the server returns.

mod calls;
mod cursor;
mod lexer;
mod response;
mod savepoint;
pub(crate) mod statement;
pub(crate) mod transaction;

pub use statement::Statement;
pub use transaction::{Transaction, TransactionTimeouts};
