//! `/healthz` and `/readyz`.

use axum::extract::State;
use axum::http::StatusCode;

use crate::web::state::SharedState;

/// Check that the process responds
#[utoipa::path(
    get, path = "/healthz", operation_id = "getHealth",
    responses((status = OK, body = String, description = "The process responds.")),
)]
pub async fn get_health() -> &'static str {
    "ok"
}

/// Check that the host can run jobs
#[utoipa::path(
    get, path = "/readyz", operation_id = "getReadiness",
    responses(
        (status = OK, body = String, description = "The host is ready."),
        (status = SERVICE_UNAVAILABLE, body = String, description = "The reason that the host is not ready."),
    ),
)]
pub async fn get_readiness(State(state): SharedState) -> (StatusCode, String) {
    let reason = match &state.monitor {
        Some(monitor) => monitor.get_not_ready_reason(),
        None => state.database.check_schema().await.err().map(|_| "cannot reach the database".into()),
    };
    reason.map_or((StatusCode::OK, "ready".into()), |reason| (StatusCode::SERVICE_UNAVAILABLE, reason))
}
