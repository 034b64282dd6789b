//! A script's HTTP requests, as tasks whose completions the script waits for.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderName, Method, Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};
use wasmtime_wasi_http::{DEFAULT_FORBIDDEN_HEADERS, Error, WasiBody};

use crate::capabilities::http::redirect::send_with_redirects;
use crate::capabilities::http::session::{Exchange, MAX_HEADER_BYTES, OUTGOING_CHUNK_BYTES};
use crate::error::{HostCallError, require};
use crate::script::message::Message;
use crate::script::request::HttpRequest;

/// Bounds the host's memory. An operation that is not part of an open exchange holds no buffer.
const MAX_ENTRY_COUNT: usize = 16_384;

type ChunkSender = mpsc::Sender<Vec<u8>>;

/// An operation takes the half that it uses, and returns it when it completes.
struct ExchangeState {
    sender: Option<ChunkSender>,
    response_body: Option<WasiBody>,
    /// Cancels the exchange's operations when it is closed.
    cancellation: DropGuard,
}

enum Output {
    Response(Value, WasiBody),
    /// The sender is `None` after the end of the body.
    Written(Option<ChunkSender>),
    Chunk(Option<(Bytes, WasiBody)>),
}

struct Completion {
    operation_id: u64,
    exchange_id: u32,
    result: Result<Output, String>,
}

#[derive(Default)]
pub(crate) struct HttpOperations {
    exchanges: HashMap<u32, ExchangeState>,
    /// Dropping it aborts the tasks.
    pending: JoinSet<Completion>,
    last_operation_id: u64,
}

impl HttpOperations {
    pub fn start_request(
        &mut self,
        exchange: Exchange,
        head: HttpRequest,
        payload: Vec<u8>,
    ) -> Result<u64, HostCallError> {
        require!(payload.len() <= OUTGOING_CHUNK_BYTES, "an HTTP body's chunk is over {OUTGOING_CHUNK_BYTES} bytes");
        let (exchange_id, may_redirect) = (head.exchange, exchange.session.grant.follow_redirects);
        let (sender, request) = build_request(head, payload)
            .map_or_else(|error| (None, Err(error)), |(sender, request)| (sender, Ok(request)));
        // A request that is rejected here releases its buffers at once.
        let request = exchange.check_open_count().map_err(format_error).and(request).map(|request| (exchange, request));
        let cancellation = CancellationToken::new().drop_guard();
        let sender = sender.filter(|_| request.is_ok());
        self.exchanges.insert(exchange_id, ExchangeState { sender, response_body: None, cancellation });
        self.start_operation(exchange_id, async move {
            let (exchange, request) = request?;
            // The script follows redirects itself, by the rules of its own HTTP client.
            let response = send_with_redirects(exchange.into(), request, Default::default(), false).await;
            Ok(describe_response(response.map_err(format_error)?, may_redirect))
        })
    }

    pub fn start_write(&mut self, exchange_id: u32, chunk: Vec<u8>) -> Result<u64, HostCallError> {
        require!(chunk.len() <= OUTGOING_CHUNK_BYTES, "an HTTP body's chunk is over {OUTGOING_CHUNK_BYTES} bytes");
        let sender = self.exchanges.get_mut(&exchange_id).and_then(|exchange| exchange.sender.take());
        let write = sender.filter(|sender| !sender.is_closed()).map(|sender| (sender, chunk));
        self.start_operation(exchange_id, async move {
            const CLOSED_MESSAGE: &str = "the request's body is closed";
            let (sender, chunk) = write.ok_or(CLOSED_MESSAGE)?;
            let is_last = chunk.is_empty();
            sender.send(chunk).await.map_err(|_| CLOSED_MESSAGE)?;
            Ok(Output::Written((!is_last).then_some(sender)))
        })
    }

    pub fn start_read(&mut self, exchange_id: u32) -> Result<u64, HostCallError> {
        let body = self.exchanges.get_mut(&exchange_id).and_then(|exchange| exchange.response_body.take());
        self.start_operation(exchange_id, async move {
            let mut body = body.ok_or("the response's body is closed")?;
            while let Some(frame) = body.frame().await {
                if let Some(chunk) = frame.map_err(format_error)?.into_data().ok().filter(|chunk| !chunk.is_empty()) {
                    return Ok(Output::Chunk(Some((chunk, body))));
                }
            }
            Ok(Output::Chunk(None))
        })
    }

    pub fn close_exchange(&mut self, exchange_id: u32) {
        self.exchanges.remove(&exchange_id);
    }

    /// Never completes if no operation is pending.
    pub async fn wait_for_completion(&mut self) -> Message {
        let Some(joined) = self.pending.join_next().await else { return std::future::pending().await };
        let Completion { operation_id, exchange_id, result } = joined.expect("an operation does not panic");
        let (mut value, mut bytes) = (Value::Null, Vec::new());
        match (result, self.exchanges.get_mut(&exchange_id)) {
            (Err(error), _) => return Message::from_value(json!({ "operation": operation_id, "error": error })),
            (Ok(Output::Response(head, body)), Some(exchange)) => (value, exchange.response_body) = (head, Some(body)),
            (Ok(Output::Written(sender)), Some(exchange)) => exchange.sender = sender,
            (Ok(Output::Chunk(Some((chunk, body)))), Some(exchange)) => {
                (bytes, exchange.response_body) = (chunk.into(), Some(body));
            }
            _ => {}
        }
        Message { bytes, ..Message::from_value(json!({ "operation": operation_id, "value": value })) }
    }

    fn start_operation(
        &mut self,
        exchange_id: u32,
        operation: impl Future<Output = Result<Output, String>> + Send + 'static,
    ) -> Result<u64, HostCallError> {
        require!(
            self.pending.len().max(self.exchanges.len()) < MAX_ENTRY_COUNT,
            "over {MAX_ENTRY_COUNT} HTTP requests are pending. Await some before starting more"
        );
        self.last_operation_id += 1;
        let operation_id = self.last_operation_id;
        let token = self.exchanges.get(&exchange_id).map_or_default(|exchange| exchange.cancellation.token().clone());
        let run_operation = async move {
            let result = token.run_until_cancelled(operation).await;
            Completion { operation_id, exchange_id, result: result.unwrap_or(Err("the request is closed".into())) }
        };
        self.pending.spawn(run_operation);
        Ok(operation_id)
    }
}

fn format_error(error: Error) -> String {
    error.to_string()
}

fn build_request(head: HttpRequest, payload: Vec<u8>) -> Result<(Option<ChunkSender>, Request<WasiBody>), String> {
    let header_bytes: usize = head.headers.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
    if header_bytes.max(head.method.len() + head.url.len()) > MAX_HEADER_BYTES {
        return Err(format!("the request line or the headers are over the limit of {MAX_HEADER_BYTES} bytes"));
    }
    let mut builder = Request::builder().method(&*head.method).uri(head.url);
    for (name, value) in head.headers {
        let name = HeaderName::try_from(name).map_err(|error| error.to_string())?;
        let bytes: Result<Vec<u8>, _> = value.chars().map(u8::try_from).collect();
        let bytes = bytes.map_err(|_| "a header's value has a character that is not Latin-1")?;
        // A wrong length with a complete body would corrupt the next request on the pooled connection.
        if !DEFAULT_FORBIDDEN_HEADERS.contains(&name) && (head.streams_body || name != CONTENT_LENGTH) {
            builder = builder.header(name, bytes);
        }
    }
    let (sender, body) = if head.streams_body {
        let (sender, receiver) = mpsc::channel(1);
        (Some(sender), create_streamed_body(receiver))
    } else {
        let expects_body = [Method::POST, Method::PUT, Method::PATCH].iter().any(|method| *method == *head.method);
        if expects_body || !payload.is_empty() {
            builder = builder.header(CONTENT_LENGTH, payload.len());
        }
        (None, Full::from(payload).map_err(|never| match never {}).boxed_unsync())
    };
    Ok((sender, builder.body(body).map_err(|error| error.to_string())?))
}

/// An empty chunk ends the body. If the sender is dropped before that, the server must not see a complete request.
fn create_streamed_body(mut receiver: mpsc::Receiver<Vec<u8>>) -> WasiBody {
    let frames = stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|chunk| match chunk {
            Some(chunk) => (!chunk.is_empty()).then(|| Ok(Frame::data(Bytes::from(chunk)))),
            None => Some(Err(Error::HttpProtocolError)),
        })
    });
    StreamBody::new(frames.fuse()).boxed_unsync()
}

fn describe_response(response: Response<WasiBody>, may_redirect: bool) -> Output {
    let (head, body) = response.into_parts();
    let decode_value = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
    let headers: Vec<_> =
        head.headers.iter().map(|(name, value)| (name.as_str(), decode_value(value.as_bytes()))).collect();
    let (status, status_text) = (head.status.as_u16(), head.status.canonical_reason().unwrap_or_default());
    let description =
        json!({ "status": status, "status_text": status_text, "headers": headers, "may_redirect": may_redirect });
    Output::Response(description, body)
}
