//! Connects to Postgres, and runs calls of the queue's SQL functions.
//!
//! Each row imports only from the rows below it.
//!
//! | Modules | Responsibility |
//! |---|---|
//! | `listener`, `notification` | Sending and receiving `NOTIFY` payloads |
//! | `pool`, `call`, `clock` | Running one SQL function call on a pooled connection, and estimating database time |
//! | `target` | Resolving libpq's parameters, and selecting a server |
//! | `server`, `authentication`, `tls` | Opening an authenticated connection to one server |
//! | `conninfo`, `libpq_files`, `parameters` | Parsing connection strings and libpq's files |
//! | `wire` | Exchanging protocol messages |

mod authentication;
pub(crate) mod call;
pub(crate) mod clock;
mod conninfo;
mod libpq_files;
pub(crate) mod listener;
pub(crate) mod notification;
mod parameters;
pub(crate) mod pool;
mod server;
pub(crate) mod target;
mod tls;
pub(crate) mod wire;

pub use clock::Clock;
pub use listener::Listener;
pub use notification::Notification;
pub use pool::Database;
pub use target::Target;
