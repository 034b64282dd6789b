//! `/api/overview`.

use axum::Json;
use axum::extract::State;
use wasmill_queue::Overview;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

/// Get the current counts, and the statistics of the last 15 minutes
#[utoipa::path(
    get, path = "/api/overview", operation_id = "getOverview",
    responses((status = OK, body = Overview, description = "The overview.")),
)]
pub async fn get_overview(State(state): SharedState) -> JsonResult<Overview> {
    Ok(Json(state.database.get_overview().await?))
}
