//! `/api/schedules`.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use utoipa::IntoParams;
use wasmill_queue::ScheduleRecord;

use super::pagination::get_page_size;
use crate::web::error::JsonResult;
use crate::web::state::SharedState;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ScheduleQuery {
    tenant: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 50)]
    limit: Option<u32>,
}

/// List the schedules
#[utoipa::path(
    get, path = "/api/schedules", operation_id = "listSchedules", params(ScheduleQuery),
    responses((status = OK, body = Vec<ScheduleRecord>, description = "The schedules, ordered by their next run.")),
)]
pub async fn list_schedules(
    State(state): SharedState,
    Query(query): Query<ScheduleQuery>,
) -> JsonResult<Vec<ScheduleRecord>> {
    Ok(Json(state.database.list_schedules(query.tenant.as_deref(), get_page_size(query.limit)?).await?))
}
