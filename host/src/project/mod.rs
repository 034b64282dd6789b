//! Scaffolds and builds plugin sources. The source directory `plugins/<kind>/` builds to `plugins/<kind>.wasm`.

mod builder;
mod fingerprint;
mod js;
mod language;
mod python;
mod rust;
mod scaffold;
mod sdk;
mod state_directory;
mod toolchain;

pub use builder::{build_plugin, list_sources};
pub use fingerprint::{SourceFingerprint, read_source_fingerprint};
pub use language::Language;
pub use scaffold::scaffold_plugin;
pub use state_directory::{STATE_DIRECTORY, create_state_directory};
