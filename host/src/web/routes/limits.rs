//! `/api/limits`.

use axum::Json;
use axum::extract::State;
use wasmill_queue::LimitRecord;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

/// List the concurrency and rate limits
#[utoipa::path(
    get, path = "/api/limits", operation_id = "listLimits",
    responses((status = OK, body = Vec<LimitRecord>, description = "The limits, ordered by scope and name.")),
)]
pub async fn list_limits(State(state): SharedState) -> JsonResult<Vec<LimitRecord>> {
    Ok(Json(state.database.list_limits().await?))
}
