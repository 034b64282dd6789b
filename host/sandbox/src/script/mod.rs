//! Scripts, which are data for an engine that the host compiles once.
//!
//! An engine is a core module that imports its memory. `snapshot` runs a script's top-level code in it, and saves the
//! memory as a module that has no code. Each job instantiates that module, which maps the snapshot copy-on-write, and
//! then the engine on top of it. `guest/script` answers the job's requests, and `restore` then undoes its writes.

pub mod assets;
pub mod file;
pub mod message;
pub mod request;
pub mod restore;
pub mod snapshot;
