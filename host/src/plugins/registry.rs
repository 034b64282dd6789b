//! Publishes the active version and the latest load error of each kind.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::watch;
use wasmill_queue::{PluginStatus, Schedule};
use wasmill_sandbox::Plugin;

use super::settings::PluginSettings;
use super::sql_pool::SqlPool;
use crate::logging::LogEvent;
use crate::terminal;

const MAX_ERROR_LENGTH: usize = 2000;

/// One loaded version of a kind. Running jobs hold a reference, so it outlives its replacement in the registry.
pub struct PluginVersion {
    pub plugin: Plugin,
    /// A hash of the component and its settings.
    pub id: Arc<str>,
    pub settings: PluginSettings,
    pub schedules: Vec<Schedule>,
    pub sql_pool: Option<Arc<SqlPool>>,
}

#[derive(Clone, Default)]
pub struct RegistrySnapshot {
    /// The version that new attempts use, by kind.
    pub versions: HashMap<Arc<str>, Arc<PluginVersion>>,
    /// Why the latest files of a kind were rejected. An earlier version may still be in `versions`.
    pub load_errors: BTreeMap<Arc<str>, String>,
    /// Whether every plugin that existed at startup has been loaded or rejected.
    pub is_complete: bool,
    pub load_count: u64,
    pub load_error_count: u64,
}

impl RegistrySnapshot {
    /// The result is sorted by kind.
    pub fn list_statuses(&self) -> Vec<PluginStatus> {
        let kinds: BTreeSet<&Arc<str>> = self.versions.keys().chain(self.load_errors.keys()).collect();
        let get_status = |kind: &Arc<str>| {
            let version = self.versions.get(kind);
            PluginStatus {
                kind: kind.to_string(),
                version: version.map(|version| version.id.to_string()),
                error: self.load_errors.get(kind).cloned(),
                settings: version.map(|version| version.settings.get_summary()),
            }
        };
        kinds.into_iter().map(get_status).collect()
    }
}

/// The write side of the registry. Readers hold a `watch::Receiver`.
#[derive(Default)]
pub struct Registry(watch::Sender<RegistrySnapshot>);

impl Registry {
    pub fn subscribe(&self) -> watch::Receiver<RegistrySnapshot> {
        self.0.subscribe()
    }

    pub fn is_complete(&self) -> bool {
        self.0.borrow().is_complete
    }

    pub fn has_version(&self, kind: &str) -> bool {
        self.0.borrow().versions.contains_key(kind)
    }

    pub fn mark_complete(&self) {
        self.0.send_if_modified(|snapshot| !std::mem::replace(&mut snapshot.is_complete, true));
    }

    /// Returns whether the registry changed, which it does not for a repeated `error`. Both `version` and `error` are
    /// set when a rejected plugin falls back to its last good version.
    pub fn publish_load(&self, kind: &Arc<str>, version: Option<PluginVersion>, error: Option<anyhow::Error>) -> bool {
        let error = error.map(|error| terminal::truncate_line(&format!("{error:#}"), MAX_ERROR_LENGTH));
        self.0.send_if_modified(|snapshot| {
            let is_new_error = error.is_some() && error.as_ref() != snapshot.load_errors.get(kind);
            if version.is_none() && !is_new_error {
                return false;
            }
            if let Some(version) = version {
                let id = &*version.id;
                tracing::info!(event = ?LogEvent::PluginLoaded, kind = &**kind, version = id, "plugin loaded");
                snapshot.versions.insert(kind.clone(), Arc::new(version));
                snapshot.load_errors.remove(kind);
                snapshot.load_count += 1;
            }
            if let Some(error) = error {
                let serving = snapshot.versions.get(kind).map_or("nothing", |version| &version.id);
                tracing::error!(event = ?LogEvent::PluginRejected, kind = &**kind, serving, "plugin rejected: {error}");
                snapshot.load_errors.insert(kind.clone(), error);
                snapshot.load_error_count += 1;
            }
            true
        })
    }

    pub fn remove_plugin(&self, kind: &str) {
        self.0.send_modify(|snapshot| {
            tracing::info!(event = ?LogEvent::PluginRemoved, kind, "plugin removed; its jobs remain queued");
            snapshot.versions.remove(kind);
            snapshot.load_errors.remove(kind);
        });
    }
}
