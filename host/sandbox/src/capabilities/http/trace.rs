//! Records an OpenTelemetry span for each request, and propagates its context to the server.

use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{KeyValue, global};
use wasmtime_wasi_http::Error;

use crate::capabilities::http::send::send_request;
use crate::capabilities::http::session::Exchange;

/// The span records the host name but not the path, which may contain a secret.
pub(super) async fn send_traced_request(
    exchange: &Exchange,
    mut request: reqwest::Request,
    response_timeout: Option<Duration>,
) -> Result<reqwest::Response, Error> {
    let Some(parent) = &exchange.session.trace else { return send_request(exchange, request, response_timeout).await };
    let tracer = global::tracer("wasmill");
    let attributes = [
        KeyValue::new("http.request.method", request.method().to_string()),
        KeyValue::new("server.address", request.url().host_str().unwrap_or_default().to_owned()),
    ];
    let span =
        tracer.span_builder(request.method().to_string()).with_kind(SpanKind::Client).with_attributes(attributes);
    let context = parent.with_span(span.start_with_context(&tracer, parent));
    global::get_text_map_propagator(|propagator| {
        propagator.inject_context(&context, &mut HeaderInjector(request.headers_mut()))
    });
    let response = send_request(exchange, request, response_timeout).await;
    match &response {
        Ok(response) => {
            context
                .span()
                .set_attribute(KeyValue::new("http.response.status_code", i64::from(response.status().as_u16())));
        }
        Err(_) => context.span().set_status(Status::error("no response")),
    }
    response
}

struct HeaderInjector<'a>(&'a mut HeaderMap);

impl opentelemetry::propagation::Injector for HeaderInjector<'_> {
    fn set(&mut self, name: &str, value: String) {
        if let (Ok(name), Ok(value), false) =
            (name.parse::<http::HeaderName>(), HeaderValue::try_from(&value), value.is_empty())
        {
            self.0.insert(name, value);
        }
    }
}
