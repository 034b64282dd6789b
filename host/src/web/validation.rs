//! Rejects requests that are too large or too slow, or whose text Postgres cannot store unchanged.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use super::error::ApiError;

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_NEW_JOB_BODY_BYTES: usize = wasmill_sandbox::MAX_JSON_BYTES + MAX_BODY_BYTES;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub async fn validate_request(mut request: Request, next: Next) -> Result<Response, ApiError> {
    validate_uri(request.uri())?;
    // No handler reads the body of a GET, so the read-only token cannot make the host buffer one.
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let max_bytes = if request.uri().path() == "/api/jobs" { MAX_NEW_JOB_BODY_BYTES } else { MAX_BODY_BYTES };
    DefaultBodyLimit::max(max_bytes).apply(&mut request);
    let (parts, body) = request.into_parts();
    let body = read_body(Request::from_parts(parts.clone(), body), max_bytes).await?;
    validate_json(&body)?;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn read_body(request: Request, max_bytes: usize) -> Result<Bytes, ApiError> {
    match tokio::time::timeout(BODY_TIMEOUT, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(rejection)) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(ApiError::new(
            rejection.status(),
            format!(
                "the request body is over the limit of {} MiB ({max_bytes} bytes). Send less data, or a reference to it",
                max_bytes >> 20
            ),
        )),
        Ok(Err(rejection)) => Err(ApiError::new(rejection.status(), rejection.body_text())),
        Err(_) => Err(ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("the request body did not arrive within {BODY_TIMEOUT:?}. Send the request again"),
        )),
    }
}

/// The query parser would replace invalid UTF-8 with U+FFFD, and so match a different name.
fn validate_uri(uri: &Uri) -> Result<(), ApiError> {
    let validate = |encoded: &str, location: &str| match percent_decode_str(encoded).decode_utf8() {
        Ok(text) if text.contains('\0') => Err(build_nul_error(location)),
        Ok(_) => Ok(()),
        Err(_) => Err(ApiError::bad_request(format!("{location} is not UTF-8. Percent-encode its UTF-8 bytes"))),
    };
    validate(uri.path(), "the path")?;
    uri.query().unwrap_or_default().split('&').try_for_each(|pair| {
        validate(pair, &format!("the query parameter `{}`", pair.split('=').next().unwrap_or_default()))
    })
}

/// Malformed JSON is left to the handler's extractor.
fn validate_json(body: &[u8]) -> Result<(), ApiError> {
    let Some(json) = str::from_utf8(body).ok().filter(|json| has_nul_escape(json)) else { return Ok(()) };
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let field = fields.iter().find(|(_, value)| has_nul_escape(value.get()));
    Err(build_nul_error(&field.map_or("the request body".into(), |(name, _)| format!("the field `{name}`"))))
}

/// JSON has only one escape sequence for NUL. After an escaped backslash, `u0000` is ordinary text.
fn has_nul_escape(json: &str) -> bool {
    json.contains(r"\u0000") && json.replace(r"\\", "").contains(r"\u0000")
}

fn build_nul_error(location: &str) -> ApiError {
    ApiError::bad_request(format!("{location} contains a NUL character, which Postgres cannot store. Remove it"))
}
