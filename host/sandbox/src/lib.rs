//! The WebAssembly side of wasmill: compiles plugins, and runs each attempt in an isolated instance.
//!
//! This crate does not depend on Postgres. A handler reaches the database through the [`Journal`] and
//! [`Statements`] traits, which the caller implements.
//!
//! Each row imports only from the rows below it.
//!
//! | Modules | Responsibility |
//! |---|---|
//! | `attempt` | Runs one attempt, from instantiation to its [`AttemptReport`] |
//! | `plugin` | Loads, validates and links one component or script |
//! | `engine` | Holds the state that all plugins share |
//! | `instance_cache` | Keeps idle instances: restored scripts, and plugins that set `reuse` |
//! | `guest`, `exit` | Connect an instance to its imports, and classify how it stopped |
//! | `capabilities` | Implements each import's rules and per-attempt state |
//! | `script` | Defines the messages of the script engines, and takes snapshots of scripts |
//! | `grants`, `backend`, `log` | Define what the operator allows, what the caller provides, and the attempt's log |
//! | The other modules | Implement resource limits, compilation, errors and text handling |
//!
//! To add a capability, follow the steps in `capabilities/mod.rs`.

mod attempt;
mod backend;
mod bindings;
mod capabilities;
mod compile;
mod descriptors;
mod engine;
mod error;
mod exit;
mod grants;
mod guest;
mod instance_cache;
mod interface;
mod json;
mod limits;
mod log;
mod memory;
mod plugin;
mod preempt;
mod redaction;
mod script;
mod text;
mod trap_message;

pub use attempt::AttemptReport;
pub use backend::{JobContext, Journal, Parent, SqlFailure, SqlResult, Statements};
pub use capabilities::children::{Child, ChildOptions};
pub use capabilities::http::client::install_tls_provider;
pub use compile::{Layout, compile_component, compile_engine_module};
pub use descriptors::DescriptorLimits;
pub use engine::{Sandbox, SandboxConfig};
pub use error::HostCallError;
pub use exit::{ExitReason, Limit};
pub use grants::Grants;
pub use grants::children::ChildrenGrant;
pub use grants::files::DirectoryGrant;
pub use grants::http::HttpGrant;
pub use grants::secrets::SecretSource;
pub use interface::ComponentInterface;
pub use limits::{LimitOverrides, Limits, MAX_JSON_BYTES};
pub use memory::TenantMemory;
pub use plugin::{CompiledCode, Interpreter, Plugin};
pub use script::assets::ScriptEngine;
pub use script::file::ScriptFile;
pub use script::snapshot::{EnginePaths, Environment, Snapshot, SnapshotSettings, create_snapshot};
pub use wasmtime_wasi::async_trait;
