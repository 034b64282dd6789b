//! `/metrics`.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use crate::web::error::ApiError;
use crate::web::state::SharedState;

/// Counting the backlog is the only expensive part of a scrape.
const QUEUE_CACHE_TTL: Duration = Duration::from_secs(5);
const LIST_QUEUES_TIMEOUT: Duration = Duration::from_secs(2);
const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Get this host's metrics
#[utoipa::path(
    get, path = "/metrics", operation_id = "getMetrics",
    responses(
        (status = OK, body = String, content_type = "application/openmetrics-text", description = "OpenMetrics text."),
    ),
)]
pub async fn get_metrics(State(state): SharedState) -> Result<impl IntoResponse, ApiError> {
    let Some(monitor) = &state.monitor else {
        let message = "`wasmill dashboard` has no metrics. Scrape each `wasmill run` process";
        return Err(ApiError::new(StatusCode::NOT_FOUND, message));
    };
    let mut cache = state.queue_cache.lock().await;
    if cache.as_ref().is_none_or(|(listed_at, _)| listed_at.elapsed() > QUEUE_CACHE_TTL) {
        // The other metrics must stay available while the database is unreachable.
        let result = tokio::time::timeout(LIST_QUEUES_TIMEOUT, state.database.list_queues()).await;
        *cache = Some((Instant::now(), result.ok().and_then(Result::ok).unwrap_or_default()));
    }
    let text = monitor.encode_metrics(cache.as_ref().map_or(&[], |(_, queues)| queues));
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
}
