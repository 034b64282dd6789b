//! The loaded plugin versions, each with what this host has measured of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::circuit_breaker::CircuitBreaker;
use super::cost_estimator::CostEstimator;
use crate::plugins::{PluginVersion, RegistrySnapshot};

pub struct ServedPlugin {
    pub version: Arc<PluginVersion>,
    pub cost: CostEstimator,
    pub breaker: CircuitBreaker,
}

impl ServedPlugin {
    pub(super) fn accepts_jobs(&self) -> bool {
        !self.breaker.is_open() && self.version.sql_pool.as_ref().is_none_or(|pool| !pool.is_saturated())
    }
}

#[derive(Default)]
pub struct ServedPlugins(HashMap<Arc<str>, Arc<ServedPlugin>>);

impl ServedPlugins {
    pub fn get_plugin(&self, kind: &str) -> Option<&Arc<ServedPlugin>> {
        self.0.get(kind)
    }

    /// An unchanged version keeps its measurements.
    pub fn update_versions(&mut self, registry: &RegistrySnapshot) {
        self.0.retain(|kind, plugin| {
            registry.versions.get(kind).is_some_and(|version| Arc::ptr_eq(version, &plugin.version))
        });
        for (kind, version) in &registry.versions {
            self.0.entry(kind.clone()).or_insert_with(|| {
                Arc::new(ServedPlugin {
                    version: version.clone(),
                    cost: Default::default(),
                    breaker: Default::default(),
                })
            });
        }
    }
}
