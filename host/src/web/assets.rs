//! Serves the dashboard's files, which are embedded in the binary.

use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use include_dir::{Dir, include_dir};

use super::error::ApiError;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/dashboard");

pub async fn serve_file(method: Method, uri: Uri) -> Result<impl IntoResponse, ApiError> {
    let path = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let Some(file) = FILES.get_file(path).filter(|_| method.is_safe()) else {
        let message = "no route matches this method and path. /openapi.json lists the routes";
        return Err(ApiError::new(StatusCode::NOT_FOUND, message));
    };
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, content_type)], file.contents()))
}
