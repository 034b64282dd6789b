//! `/api/bulk`.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wasmill_queue::{BulkAction, JobFilter};

use crate::web::error::{ApiError, JsonResult};
use crate::web::state::SharedState;

/// Give either `ids`, or a `filter` that is not empty.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Bulk)]
pub struct BulkRequest {
    action: BulkAction,
    ids: Option<Vec<i64>>,
    filter: Option<JobFilter>,
}

#[derive(Serialize, ToSchema)]
pub struct BulkResponse {
    /// The number of affected jobs.
    jobs: u64,
}

/// Cancel, retry or delete many jobs
#[utoipa::path(
    post, path = "/api/bulk", operation_id = "bulk",
    responses((status = OK, body = BulkResponse, description = "The action is applied.")),
)]
pub async fn apply_action(State(state): SharedState, Json(request): Json<BulkRequest>) -> JsonResult<BulkResponse> {
    let ids = match (request.ids, request.filter) {
        (Some(ids), None) => ids,
        (None, Some(filter)) if !filter.is_empty() => state.database.find_job_ids(&filter, |_| {}).await?,
        _ => return Err(ApiError::bad_request("give either ids, or a filter with a state, kind, queue or tenant")),
    };
    Ok(Json(BulkResponse { jobs: state.database.apply_action(request.action, &ids, |_| {}).await? }))
}
