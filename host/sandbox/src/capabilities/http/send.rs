//! Authorizes one request against the grant, adds its credentials, and sends it.

use std::io;
use std::time::Duration;

use reqwest::Url;
use wasmtime_wasi_http::Error;

use crate::capabilities::http::client::{PrivateAddressError, format_error_chain, iterate_error_chain};
use crate::capabilities::http::session::Exchange;
use crate::grants::address_policy::authorize_url;
use crate::text::quote_toml_string;

pub(super) async fn send_request(
    exchange: &Exchange,
    mut request: reqwest::Request,
    response_timeout: Option<Duration>,
) -> Result<reqwest::Response, Error> {
    let (session, url) = (&exchange.session, request.url().clone());
    exchange.count_request()?;
    let Some(scope) = authorize_url(&session.grant.allow, &url) else {
        let origin = url.origin().ascii_serialization();
        return Err(exchange.deny_with_settings(&format!("{origin} is not allowed"), &format_allow_setting(&origin)));
    };
    for credential in session.grant.credentials.iter().filter(|credential| credential.origin.matches_url(&url)) {
        let (name, value, secret) =
            credential.read_header().map_err(|error| exchange.deny_request(format!("invalid credential: {error}")))?;
        request.headers_mut().insert(name, value);
        session.redactor.add_secret(&secret);
    }

    let client = session.clients.get_client(scope, &session.grant.networks);
    let response = client.map_err(|message| Error::InternalError(Some(message)))?.execute(request);
    let response = match response_timeout {
        Some(timeout) => tokio::time::timeout(timeout, response).await.map_err(|_| Error::HttpResponseTimeout)?,
        None => response.await,
    };
    response.map_err(|error| convert_client_error(exchange, &url, error))
}

fn convert_client_error(exchange: &Exchange, url: &Url, error: reqwest::Error) -> Error {
    if let Some(cause) = iterate_error_chain(&error).find_map(|cause| cause.downcast_ref::<PrivateAddressError>()) {
        let origin = url.origin().ascii_serialization();
        let settings = format!("{}\nnetworks = [\"{}\"]", format_allow_setting(&origin), cause.0);
        return exchange.deny_with_settings(&format!("{origin} is not allowed: {cause}"), &settings);
    }
    let io_error_kind = iterate_error_chain(&error).find_map(|cause| cause.downcast_ref()).map(io::Error::kind);
    if iterate_error_chain(&error).any(|cause| matches!(cause.downcast_ref(), Some(Error::HttpRequestDenied))) {
        // The request's body exceeded `max_bytes`.
        Error::HttpRequestDenied
    } else if error.is_timeout() {
        Error::ConnectionTimeout
    } else if io_error_kind == Some(io::ErrorKind::ConnectionRefused) {
        Error::ConnectionRefused
    } else {
        Error::InternalError(Some(format_error_chain(&error.without_url())))
    }
}

fn format_allow_setting(origin: &str) -> String {
    format!("allow = [{}]", quote_toml_string(origin))
}
