//! Sends a guest's request, and follows its redirects.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, COOKIE, LOCATION};
use http::{HeaderMap, Method, Request, Response};
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use crate::capabilities::http::body::MeteredBody;
use crate::capabilities::http::client::format_error_chain;
use crate::capabilities::http::decode::decode_response;
use crate::capabilities::http::session::Exchange;
use crate::capabilities::http::trace::send_traced_request;

const MAX_REDIRECTS: usize = 10;

pub(super) async fn send_with_redirects(
    exchange: Arc<Exchange>,
    request: Request<WasiBody>,
    options: RequestOptions,
    may_follow: bool,
) -> Result<Response<WasiBody>, Error> {
    if let Some(message) = &exchange.session.grant.denial_message {
        return Err(exchange.deny_request(message.clone()));
    }
    let (mut head, body) = request.into_parts();
    // TRACE would echo the credentials, and CONNECT would open a tunnel that bypasses the address policy.
    if ["TRACE", "CONNECT"].iter().any(|method| head.method.as_str().eq_ignore_ascii_case(method)) {
        return Err(Error::HttpRequestMethodInvalid);
    }
    let mut url = Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
    let follows_redirects =
        may_follow && exchange.session.grant.follow_redirects && [Method::GET, Method::HEAD].contains(&head.method);
    let mut body = Some(reqwest::Body::wrap(MeteredBody::new(body, &exchange, None)));
    let response_timeout =
        options.first_byte_timeout.map(|timeout| timeout + options.connect_timeout.unwrap_or_default());

    for _ in 0..=MAX_REDIRECTS {
        let mut request = reqwest::Request::new(head.method.clone(), url.clone());
        (*request.headers_mut(), *request.body_mut()) = (head.headers.clone(), body.take());
        let response = send_traced_request(&exchange, request, response_timeout).await?;
        let location = response.headers().get(LOCATION).and_then(|location| url.join(location.to_str().ok()?).ok());
        let Some(next_url) = location.filter(|_| follows_redirects && response.status().is_redirection()) else {
            let response = Response::from(response).map(|body| {
                let body = body
                    .map_err(|error| Error::InternalError(Some(format_error_chain(&error.without_url()))))
                    .boxed_unsync();
                MeteredBody::new(body, &exchange, options.between_bytes_timeout).boxed_unsync()
            });
            return decode_response(response, &exchange);
        };
        if next_url.origin() != url.origin() {
            head.headers.remove(AUTHORIZATION);
            head.headers.remove(COOKIE);
        }
        url = next_url;
        move_credentials_to_header(&mut url, &mut head.headers);
    }
    Err(Error::LoopDetected)
}

/// Only a redirect's URL can contain credentials: `wasi:http` rejects them, so the SDKs convert the first URL's.
fn move_credentials_to_header(url: &mut Url, headers: &mut HeaderMap) {
    let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    if credentials != ":" && url.set_username("").and(url.set_password(None)).is_ok() {
        let encoded = BASE64_STANDARD.encode(percent_decode_str(&credentials).collect::<Vec<u8>>());
        headers.insert(AUTHORIZATION, format!("Basic {encoded}").try_into().expect("base64 is ASCII"));
    }
}
