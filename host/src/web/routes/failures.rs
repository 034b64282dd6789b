//! `/api/failures`.

use axum::Json;
use axum::extract::State;
use wasmill_queue::FailureGroup;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

/// Group the latest 5,000 failed jobs by cause
#[utoipa::path(
    get, path = "/api/failures", operation_id = "listFailures",
    responses((status = OK, body = Vec<FailureGroup>, description = "The 100 largest groups, largest first.")),
)]
pub async fn list_failures(State(state): SharedState) -> JsonResult<Vec<FailureGroup>> {
    Ok(Json(state.database.get_failure_report().await?))
}
