//! Loads plugins, and replaces them when their files change.
//!
//! One of the `sources` passes a `PluginSource` to the `loader`, and publishes the resulting `PluginVersion` in the
//! `registry`.

mod cache;
mod cache_directory;
mod compiler;
mod loader;
mod machine_code;
mod plugin_source;
mod registry;
mod settings;
mod sources;
mod sql_pool;

pub use compiler::CompileJob;
pub use loader::Loader;
pub use plugin_source::{PluginSource, find_plugin_path, get_kind};
pub use registry::{PluginVersion, RegistrySnapshot};
pub use settings::PluginSettings;
pub use sources::directory::watch_directory;
