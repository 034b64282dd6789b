//! `/api/plugins`.

use axum::Json;
use axum::extract::State;
use wasmill_queue::PluginReport;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

/// List each kind's plugin versions and resource usage
#[utoipa::path(
    get, path = "/api/plugins", operation_id = "listPlugins",
    responses((status = OK, body = Vec<PluginReport>, description = "The plugins, ordered by kind.")),
)]
pub async fn list_plugins(State(state): SharedState) -> JsonResult<Vec<PluginReport>> {
    Ok(Json(state.database.get_plugin_report().await?))
}
