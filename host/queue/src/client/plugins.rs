//! Reads which plugins the running hosts have loaded.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::reports::Percentiles;
use crate::connection::call::Call;
use crate::connection::pool::Database;
use crate::error::Result;
use crate::worker::hosts::{PluginSettingsSummary, PluginStatus};

#[derive(Debug, Serialize, Deserialize)]
pub struct PluginOnHost {
    pub host: String,
    #[serde(flatten)]
    pub status: PluginStatus,
}

/// One kind's versions, and the resources that its attempts used today and yesterday, in UTC.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PluginReport {
    pub kind: String,
    pub versions: Vec<DeployedVersion>,
    pub fuel: Option<Percentiles>,
    pub memory_bytes: Option<Percentiles>,
}

/// The hosts that report the same version, error and settings for a kind.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeployedVersion {
    /// The version that runs jobs, or null if none has loaded.
    pub version: Option<String>,
    /// Why the newest files failed to load.
    pub error: Option<String>,
    pub settings: Option<PluginSettingsSummary>,
    pub hosts: Vec<String>,
}

impl Database {
    pub async fn list_plugins(&self) -> Result<Vec<PluginOnHost>> {
        self.fetch_value(Call::new("list_plugins")).await
    }

    pub async fn get_plugin_report(&self) -> Result<Vec<PluginReport>> {
        self.fetch_value(Call::new("get_plugin_report")).await
    }
}
