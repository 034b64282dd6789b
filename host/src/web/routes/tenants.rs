//! `/api/tenants`.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use utoipa::IntoParams;
use wasmill_queue::TenantUsage;

use crate::web::error::JsonResult;
use crate::web::state::SharedState;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TenantQuery {
    /// The number of days before today, in UTC. Usage is kept for 31 days.
    #[serde(default)]
    #[param(maximum = 255, default = 0)]
    days_ago: u8,
}

/// List the tenants' usage on one day
#[utoipa::path(
    get, path = "/api/tenants", operation_id = "listTenants", params(TenantQuery),
    responses((status = OK, body = Vec<TenantUsage>, description = "The 200 tenants that used the most fuel.")),
)]
pub async fn list_tenants(State(state): SharedState, Query(query): Query<TenantQuery>) -> JsonResult<Vec<TenantUsage>> {
    Ok(Json(state.database.get_tenant_report(query.days_ago.into()).await?))
}
