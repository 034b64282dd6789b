//! Outgoing HTTP requests, restricted to the plugin's `HttpGrant`.
//!
//! A request passes through `redirect`, `trace`, `send` and the pooled `client`, in that order. `body` meters
//! request and response bodies, and `decode` decompresses a response. `session` counts the attempt's usage.
//! A component enters through `HttpHooks`, and a script through `operations`.

mod body;
pub mod client;
mod decode;
pub mod operations;
mod redirect;
mod send;
pub mod session;
mod trace;

use std::sync::Arc;

use http::{Request, Response};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::capabilities::http::redirect::send_with_redirects;
use crate::capabilities::http::session::{Exchange, HttpSession, OUTGOING_CHUNK_BYTES};

type CompletionFuture = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct HttpHooks {
    pub session: Arc<HttpSession>,
}

impl WasiHttpHooks for HttpHooks {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: CompletionFuture,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, CompletionFuture), Error>> + Send> {
        let exchange = Arc::new(Exchange { session: self.session.clone() });
        Box::new(async move {
            let response = send_with_redirects(exchange, request, options.unwrap_or_default(), true).await?;
            Ok((response, Box::new(async { Ok(()) }) as CompletionFuture))
        })
    }

    /// The client derives `Host` from the URL that was authorized.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        OUTGOING_CHUNK_BYTES
    }
}
