//! `GET /api/jobs`, and the routes under `/api/jobs/{id}`.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wasmill_queue::{JobFilter, JobPage, JobRecord, JobState, Workflow};

use super::pagination::get_page_size;
use crate::web::error::JsonResult;
use crate::web::state::SharedState;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct JobQuery {
    #[param(value_type = Option<JobState>)]
    state: Option<String>,
    kind: Option<String>,
    queue: Option<String>,
    tenant: Option<String>,
    /// Return only smaller ids. Pass the `next` of the previous page.
    before: Option<i64>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct JobPath {
    #[param(example = 1)]
    id: i64,
}

#[derive(Serialize, ToSchema)]
pub struct CancelResponse {
    /// False if the job had already finished.
    cancelled: bool,
}

#[derive(Serialize, ToSchema)]
pub struct RetryResponse {
    /// The id of the copy.
    id: i64,
}

/// List the newest jobs that match a filter
#[utoipa::path(
    get, path = "/api/jobs", operation_id = "listJobs", params(JobQuery),
    responses((status = OK, body = JobPage, description = "One page of jobs. Follow `next` until it is null.")),
)]
pub async fn list_jobs(State(state): SharedState, Query(query): Query<JobQuery>) -> JsonResult<JobPage> {
    let filter = JobFilter { state: query.state, kind: query.kind, queue: query.queue, tenant: query.tenant };
    Ok(Json(state.database.list_jobs(&filter, query.before, get_page_size(query.limit)?).await?))
}

/// Get a job, with its attempts and steps
#[utoipa::path(
    get, path = "/api/jobs/{id}", operation_id = "getJob", params(JobPath),
    responses((status = OK, body = JobRecord, description = "The job.")),
)]
pub async fn get_job(State(state): SharedState, Path(path): Path<JobPath>) -> JsonResult<JobRecord> {
    Ok(Json(state.database.get_job(path.id).await?))
}

/// Get the graph of a job's dependencies, children and copies
#[utoipa::path(
    get, path = "/api/jobs/{id}/workflow", operation_id = "getWorkflow", params(JobPath),
    responses((status = OK, body = Workflow, description = "The 40 jobs that are nearest to this job.")),
)]
pub async fn get_workflow(State(state): SharedState, Path(path): Path<JobPath>) -> JsonResult<Workflow> {
    Ok(Json(state.database.get_workflow(path.id).await?))
}

/// Cancel a job
#[utoipa::path(
    post, path = "/api/jobs/{id}/cancel", operation_id = "cancelJob", params(JobPath),
    responses((status = OK, body = CancelResponse, description = "The job is cancelled, or had already finished.")),
)]
pub async fn cancel_job(State(state): SharedState, Path(path): Path<JobPath>) -> JsonResult<CancelResponse> {
    Ok(Json(CancelResponse { cancelled: state.database.cancel_job(path.id).await? }))
}

/// Enqueue a copy of a finished job
#[utoipa::path(
    post, path = "/api/jobs/{id}/retry", operation_id = "retryJob", params(JobPath),
    responses((status = OK, body = RetryResponse, description = "The copy is enqueued.")),
)]
pub async fn retry_job(State(state): SharedState, Path(path): Path<JobPath>) -> JsonResult<RetryResponse> {
    Ok(Json(RetryResponse { id: state.database.retry_job(path.id).await? }))
}
