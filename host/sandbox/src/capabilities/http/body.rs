//! A streamed body that counts toward its attempt's `max_bytes`.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use tokio::time::Sleep;
use wasmtime_wasi_http::{Error, WasiBody};

use crate::capabilities::http::session::Exchange;

pub(super) struct MeteredBody {
    /// Never contended: it exists because the client requires a `Sync` body.
    body: Mutex<WasiBody>,
    /// `None` after the last frame, so that the exchange no longer counts as open.
    exchange: Option<Arc<Exchange>>,
    /// The maximum time between two frames.
    idle_timeout: Option<Duration>,
    idle_timer: Option<Pin<Box<Sleep>>>,
}

impl MeteredBody {
    pub fn new(body: WasiBody, exchange: &Arc<Exchange>, idle_timeout: Option<Duration>) -> Self {
        let exchange = (!body.is_end_stream()).then(|| exchange.clone());
        Self { body: body.into(), exchange, idle_timeout, idle_timer: None }
    }
}

impl Body for MeteredBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let Poll::Ready(frame) = Pin::new(self.body.get_mut()).poll_frame(context) else {
            let Some(idle_timeout) = self.idle_timeout else { return Poll::Pending };
            let timer = self.idle_timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(idle_timeout)));
            ready!(timer.as_mut().poll(context));
            return Poll::Ready(Some(Err(Error::ConnectionReadTimeout)));
        };
        self.idle_timer = None;
        match (&frame, &self.exchange) {
            (Some(Ok(frame)), Some(exchange)) => exchange.count_bytes(frame.data_ref().map_or(0, Bytes::len))?,
            _ => self.exchange = None,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.lock().size_hint()
    }
}
