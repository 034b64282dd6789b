//! Adds the security headers to every response.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; \
                                       frame-ancestors 'none'; require-trusted-types-for 'script'";

pub async fn add_security_headers(mut response: Response) -> Response {
    let challenge = (response.status() == StatusCode::UNAUTHORIZED).then_some((header::WWW_AUTHENTICATE, "Bearer"));
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.into_iter().chain(challenge).map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
