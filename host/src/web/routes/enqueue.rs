//! `POST /api/jobs`.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use wasmill_queue::{EnqueueOptions, JobRecord};

use crate::web::error::ApiError;
use crate::web::state::SharedState;

const MAX_WAIT_MS: u64 = 60_000;

/// The parameters of the SQL function `wasmill.enqueue`.
// The SQL function enforces these bounds. 3,153,600,000,000 ms is 100 years.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewJob {
    #[schema(pattern = "^[A-Za-z0-9_][A-Za-z0-9_.:-]*$", max_length = 128)]
    kind: String,
    /// At most 8 MiB of JSON. The default is `{}`.
    #[serde(default, deserialize_with = "deserialize_null_as_some")]
    #[schema(value_type = Option<Value>)]
    args: Option<Box<RawValue>>,
    /// How long the request waits for the job to finish.
    #[schema(maximum = 60_000)]
    wait_ms: Option<u64>,
    #[schema(min_length = 1, max_length = 128)]
    queue: Option<String>,
    #[schema(min_length = 1, max_length = 256)]
    tenant: Option<String>,
    #[schema(minimum = -2_147_483_648, maximum = 2_147_483_647)]
    priority: Option<i32>,
    run_at: Option<String>,
    #[schema(maximum = 3_153_600_000_000_i64)]
    delay_ms: Option<u64>,
    #[schema(minimum = 1, maximum = 2_147_483_647)]
    max_attempts: Option<u32>,
    #[schema(minimum = 1, maximum = 9_223_372_036_854_775_807_i64)]
    fuel: Option<u64>,
    #[schema(minimum = 1, maximum = 9_223_372_036_854_775_807_i64)]
    memory_bytes: Option<u64>,
    #[schema(minimum = 1, maximum = 3_153_600_000_000_i64)]
    timeout_ms: Option<u64>,
    #[schema(value_type = Option<Value>)]
    meta: Option<Box<RawValue>>,
    #[schema(min_length = 1, max_length = 256)]
    order_key: Option<String>,
    #[schema(min_length = 1, max_length = 256)]
    limit_key: Option<String>,
    #[serde(default)]
    after: Vec<i64>,
    #[serde(default)]
    regardless: bool,
    #[schema(min_length = 1, max_length = 512)]
    unique_key: Option<String>,
    #[schema(minimum = 1, maximum = 3_153_600_000_000_i64)]
    debounce_ms: Option<u64>,
    #[schema(minimum = 1, maximum = 3_153_600_000_000_i64)]
    throttle_ms: Option<u64>,
}

/// Distinguishes `"args": null` from a missing `args`.
fn deserialize_null_as_some<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Enqueue a job, and optionally wait for it to finish
#[utoipa::path(
    post, path = "/api/jobs", operation_id = "enqueue",
    responses(
        (status = OK, body = JobRecord, description = "The job has finished, in any final state."),
        (status = ACCEPTED, body = JobRecord, description = "The job has not finished within `wait_ms`."),
    ),
)]
pub async fn enqueue_job(
    State(state): SharedState,
    Json(job): Json<NewJob>,
) -> Result<(StatusCode, Json<JobRecord>), ApiError> {
    let wait_ms = job.wait_ms.unwrap_or(0);
    if wait_ms > MAX_WAIT_MS {
        let message = format!("wait_ms is {wait_ms}, and must be at most {MAX_WAIT_MS}. To wait longer, poll the job");
        return Err(ApiError::bad_request(message));
    }
    let Ok(_wait_permit) = (wait_ms > 0).then(|| state.wait_permits.try_acquire()).transpose() else {
        let message = "too many requests are waiting. Retry later, or omit wait_ms";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message));
    };
    let options = EnqueueOptions {
        queue: job.queue,
        tenant: job.tenant,
        priority: job.priority,
        run_at: job.run_at,
        delay: job.delay_ms.map(Duration::from_millis),
        max_attempts: job.max_attempts,
        fuel: job.fuel,
        memory_bytes: job.memory_bytes,
        timeout: job.timeout_ms.map(Duration::from_millis),
        meta: job.meta.map(|meta| meta.get().into()),
        order_key: job.order_key,
        limit_key: job.limit_key,
        after: job.after,
        regardless: job.regardless,
        unique_key: job.unique_key,
        debounce: job.debounce_ms.map(Duration::from_millis),
        throttle: job.throttle_ms.map(Duration::from_millis),
    };
    let id = state.database.enqueue(&job.kind, job.args.as_ref().map_or("{}", |args| args.get()), &options).await?;
    if wait_ms > 0 {
        state.database.wait_for_job(id, Some(Duration::from_millis(wait_ms)), |_| {}).await?;
    }
    let job = state.database.get_job(id).await?;
    Ok((if job.finished_at.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(job)))
}
