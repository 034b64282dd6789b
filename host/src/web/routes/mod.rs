//! Lists the routes. A handler's doc comment is its summary in the OpenAPI document.

mod access;
mod bulk;
mod enqueue;
mod failures;
mod health;
mod hosts;
mod jobs;
mod limits;
mod metrics;
mod overview;
mod pagination;
mod plugins;
mod queues;
mod schedules;
mod tenants;

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::state::AppState;

pub fn build_authenticated_routes() -> OpenApiRouter<Arc<AppState>> {
    OpenApiRouter::default()
        .routes(routes!(access::get_access))
        .routes(routes!(overview::get_overview))
        .routes(routes!(jobs::list_jobs, enqueue::enqueue_job))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::get_workflow))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(jobs::retry_job))
        .routes(routes!(bulk::apply_action))
        .routes(routes!(queues::list_queues, queues::set_paused))
        .routes(routes!(limits::list_limits))
        .routes(routes!(schedules::list_schedules))
        .routes(routes!(hosts::list_hosts))
        .routes(routes!(plugins::list_plugins))
        .routes(routes!(failures::list_failures))
        .routes(routes!(tenants::list_tenants))
        .routes(routes!(metrics::get_metrics))
}

/// These need no token and accept any Host header, so they must reveal no job data.
pub fn build_probe_routes() -> OpenApiRouter<Arc<AppState>> {
    OpenApiRouter::default().routes(routes!(health::get_health)).routes(routes!(health::get_readiness))
}
