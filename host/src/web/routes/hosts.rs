//! `/api/hosts`.

use axum::Json;
use axum::extract::State;
use wasmill_queue::HostRecord;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

/// List the running hosts
#[utoipa::path(
    get, path = "/api/hosts", operation_id = "listHosts",
    responses((status = OK, body = Vec<HostRecord>, description = "The hosts, ordered by name.")),
)]
pub async fn list_hosts(State(state): SharedState) -> JsonResult<Vec<HostRecord>> {
    Ok(Json(state.database.list_hosts().await?))
}
