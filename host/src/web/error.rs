//! Converts errors to JSON responses.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;
use wasmill_queue::Error;

const MAX_REJECTION_BYTES: usize = 4096;

pub type JsonResult<T> = Result<Json<T>, ApiError>;

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The cause of the error, and how to fix it.
    #[serde(rename = "error")]
    message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match &error {
            _ if error.is_not_found() => StatusCode::NOT_FOUND,
            _ if error.is_invalid_data() => StatusCode::BAD_REQUEST,
            _ if error.is_forbidden() => StatusCode::FORBIDDEN,
            _ if !error.leaves_session_usable() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// Converts axum's plain-text 4XX responses to `ApiError`, so that every error has the documented format.
pub async fn convert_rejection(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|value| value == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, MAX_REJECTION_BYTES).await.unwrap_or_default();
    let message = if body.is_empty() { parts.status.to_string() } else { String::from_utf8_lossy(&body).into() };
    let mut response = ApiError::new(parts.status, message).into_response();
    response.headers_mut().extend(parts.headers.get(header::ALLOW).map(|methods| (header::ALLOW, methods.clone())));
    response
}
