//! `/api/queues`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use wasmill_queue::QueueRecord;

use crate::web::error::{ApiError, JsonResult};
use crate::web::state::SharedState;

/// List the queues and their backlogs
#[utoipa::path(
    get, path = "/api/queues", operation_id = "listQueues",
    responses((status = OK, body = Vec<QueueRecord>, description = "The queues, ordered by name.")),
)]
pub async fn list_queues(State(state): SharedState) -> JsonResult<Vec<QueueRecord>> {
    Ok(Json(state.database.list_queues().await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueUpdate {
    #[schema(min_length = 1, max_length = 128)]
    queue: String,
    paused: bool,
}

/// Pause or resume a queue
#[utoipa::path(
    put, path = "/api/queues", operation_id = "setPaused",
    responses((status = NO_CONTENT, description = "The queue is paused or resumed.")),
)]
pub async fn set_paused(State(state): SharedState, Json(update): Json<QueueUpdate>) -> Result<StatusCode, ApiError> {
    state.database.set_queue_paused(&update.queue, update.paused).await?;
    Ok(StatusCode::NO_CONTENT)
}
