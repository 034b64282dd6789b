//! An HTTP server on loopback, for handlers to call.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Query, Request, State};
use axum::response::Response;
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};

/// Bodies are counted in full, and kept up to this size.
const MAX_RECORDED_BODY_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct RecordedRequest {
    pub path: String,
    pub query: String,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Default)]
pub struct Traffic {
    pub connection_count: AtomicUsize,
    pub started_request_count: AtomicUsize,
    pub requests: Mutex<Vec<RecordedRequest>>,
    responses: Mutex<Vec<Response<Bytes>>>,
}

/// The query string selects the response. By default its body is the length of the request's body.
#[derive(serde::Deserialize)]
struct ResponseOptions {
    status: Option<u16>,
    location: Option<String>,
    retry_after: Option<String>,
    wait_ms: Option<u64>,
    kib: Option<usize>,
    echo_header: Option<String>,
    text: Option<String>,
    /// From `add_response`.
    response_index: Option<usize>,
    /// Keeps no record, for benchmarks.
    #[serde(default)]
    skip_recording: bool,
}

pub struct HttpServer {
    pub origin: String,
    pub port: u16,
    pub traffic: Arc<Traffic>,
    _runtime: Runtime,
}

impl HttpServer {
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (traffic, _runtime_guard) = (Arc::<Traffic>::default(), runtime.enter());
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let (port, counter) = (socket.local_addr().unwrap().port(), traffic.clone());
        let listener = socket.listen(8192).unwrap().tap_io(move |_| _ = counter.connection_count.fetch_add(1, Relaxed));
        runtime.spawn(
            axum::serve(listener, axum::Router::new().fallback(handle_request).with_state(traffic.clone()))
                .into_future(),
        );
        Self { origin: format!("http://127.0.0.1:{port}"), port, traffic, _runtime: runtime }
    }

    pub fn get_url(&self, path_and_query: &str) -> String {
        format!("{}/{path_and_query}", self.origin)
    }

    /// Returns the URL that responds with these headers and this body.
    pub fn add_response(&self, headers: &[(&str, &str)], body: Vec<u8>) -> String {
        let response =
            headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, *value));
        let mut responses = self.traffic.responses.lock();
        responses.push(response.body(body.into()).unwrap());
        self.get_url(&format!("?response_index={}", responses.len() - 1))
    }

    pub fn get_connection_count(&self) -> usize {
        self.traffic.connection_count.load(Relaxed)
    }

    pub fn list_requests(&self) -> Vec<RecordedRequest> {
        self.traffic.requests.lock().clone()
    }
}

async fn handle_request(
    State(traffic): State<Arc<Traffic>>,
    Query(options): Query<ResponseOptions>,
    request: Request,
) -> Response {
    traffic.started_request_count.fetch_add(1, Relaxed);
    let (head, body) = request.into_parts();
    let (mut chunks, mut body, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while let Some(Ok(chunk)) = chunks.next().await {
        length += chunk.len();
        body.extend(&chunk[..chunk.len().min(MAX_RECORDED_BODY_BYTES - body.len())]);
    }
    let text = options.echo_header.and_then(|name| Some(head.headers.get(name)?.to_str().ok()?.to_owned()));
    if !options.skip_recording {
        let headers = head.headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
        let (path, query) = (head.uri.path().into(), head.uri.query().unwrap_or_default().into());
        traffic.requests.lock().push(RecordedRequest { path, query, headers: headers.collect(), body });
    }
    if let Some(ms) = options.wait_ms {
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
    if let Some(index) = options.response_index {
        return traffic.responses.lock()[index].clone().map(Body::from);
    }
    let mut response = Response::builder().status(options.status.unwrap_or(200));
    for (name, value) in [("location", options.location), ("retry-after", options.retry_after)] {
        response = value.into_iter().fold(response, |response, value| response.header(name, value));
    }
    let build_chunk = |_| Ok::<_, Infallible>(Bytes::from_static(&[b'x'; 1024]));
    let body = match options.kib {
        Some(count) => Body::from_stream(futures_util::stream::iter((0..count).map(build_chunk))),
        None => text.or(options.text).unwrap_or(length.to_string()).into(),
    };
    response.body(body).unwrap()
}
