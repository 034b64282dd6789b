//! `/api/access`.

use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::web::auth::Role;

#[derive(Serialize, ToSchema)]
pub struct AccessResponse {
    role: Role,
}

/// Get the role of the request's token
#[utoipa::path(
    get, path = "/api/access", operation_id = "getAccess",
    responses((status = OK, body = AccessResponse, description = "The token is valid.")),
)]
pub async fn get_access(Extension(role): Extension<Role>) -> Json<AccessResponse> {
    Json(AccessResponse { role })
}
