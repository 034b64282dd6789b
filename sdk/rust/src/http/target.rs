//! Normalizes a request's URL, both in the sandbox and in unit tests.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::types::http::{Error, RequestHead};

/// Trims and percent-encodes the URL. Its credentials become a header, since `wasi:http` rejects them in a URL.
pub(super) fn resolve_url(request: &mut RequestHead) -> Result<Url, Error> {
    // The message omits the URL, because it may contain a password.
    let mut url = Url::parse(request.url.trim()).map_err(|error| match error {
        url::ParseError::RelativeUrlWithoutBase => create_scheme_error(),
        other => Error::Invalid(format!("the URL is malformed: {other}")),
    })?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(create_scheme_error());
    }
    let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    if credentials != ":" && !request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
        let encoded = BASE64_STANDARD.encode(percent_decode_str(&credentials).collect::<Vec<u8>>());
        request.headers.push(("authorization".into(), format!("Basic {encoded}")));
    }
    url.set_username("").and(url.set_password(None)).expect("an HTTP URL has a host");
    url.set_fragment(None);
    Ok(url)
}

fn create_scheme_error() -> Error {
    Error::Invalid("the URL must start with http:// or https://".into())
}
