//! Accepts HTTP connections, and bounds their number and their idle time.

use std::convert::Infallible;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

const MAX_CONNECTIONS: usize = 4096;
/// Gives a new connection time to send its request before it can be evicted.
const MIN_IDLE_TIME_FOR_EVICTION: Duration = Duration::from_millis(200);
const EVICTION_RETRY_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub struct ConnectionLimits {
    pub max_connections: usize,
    /// The time to receive a request's complete header, measured from the accept or from the previous response.
    header_timeout: Duration,
    /// The time for the client to read a response.
    response_timeout: Duration,
}

impl ConnectionLimits {
    pub fn from_descriptor_limit() -> Self {
        Self {
            max_connections: wasmill_sandbox::DescriptorLimits::read().server_connections.min(MAX_CONNECTIONS),
            header_timeout: Duration::from_secs(30),
            response_timeout: Duration::from_secs(120),
        }
    }
}

struct Connection {
    task: JoinHandle<()>,
    /// `None` while a request is being handled.
    idle_since: watch::Receiver<Option<Instant>>,
}

pub async fn accept_connections(mut listener: TcpListener, router: Router, limits: ConnectionLimits) {
    let mut connections = Vec::new();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        wait_for_capacity(&mut connections, limits.max_connections).await;
        let (idle_sender, idle_since) = watch::channel(Some(Instant::now()));
        let task = tokio::spawn(serve_connection(stream, router.clone(), limits, idle_sender));
        connections.push(Connection { task, idle_since });
    }
}

/// Evicts the longest idle connection at the limit, so that idle clients cannot block health probes.
async fn wait_for_capacity(connections: &mut Vec<Connection>, max_connections: usize) {
    loop {
        connections.retain(|connection| !connection.task.is_finished());
        if connections.len() < max_connections {
            return;
        }
        let idle_times =
            connections.iter().map(|connection| connection.idle_since.borrow().map(|since| since.elapsed()));
        match idle_times.zip(0..).max() {
            Some((Some(idle_time), index)) if idle_time >= MIN_IDLE_TIME_FOR_EVICTION => {
                let task = connections.swap_remove(index).task;
                task.abort();
                // The socket closes only when the runtime drops the task.
                let _ = task.await;
            }
            _ => sleep(EVICTION_RETRY_INTERVAL).await,
        }
    }
}

async fn serve_connection(
    stream: TcpStream,
    router: Router,
    limits: ConnectionLimits,
    idle_sender: watch::Sender<Option<Instant>>,
) {
    let (router, mut idle_since) = (TowerToHyperService::new(router), idle_sender.subscribe());
    let service = service_fn(|request| async {
        idle_sender.send_replace(None);
        let Ok(response) = router.call(request).await;
        idle_sender.send_replace(Some(Instant::now()));
        Ok::<_, Infallible>(response)
    });
    // hyper has no timeout for writes.
    let response_timeout = async {
        loop {
            let is_idle = idle_since.borrow_and_update().is_some();
            if tokio::time::timeout(limits.response_timeout, idle_since.changed()).await.is_err() && is_idle {
                break;
            }
        }
    };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(limits.header_timeout);
    tokio::select! {
        _ = builder.serve_connection(TokioIo::new(stream), service) => {}
        () = response_timeout => {}
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    const SHORT_TIMEOUT: Duration = Duration::from_millis(200);
    const TEST_TIMEOUT: Duration = Duration::from_secs(180);
    const REQUEST: &str = "GET / HTTP/1.1\r\nhost: localhost\r\n\r\n";

    /// Returns the client's socket once the server has closed the connection.
    async fn serve_until_closed(request: &str, router: Router, limits: ConnectionLimits) -> TcpStream {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(request.as_bytes()).await.unwrap();
        let connection = serve_connection(listener.accept().await.unwrap().0, router, limits, Default::default());
        tokio::time::timeout(TEST_TIMEOUT, connection).await.expect("the connection is still open");
        client
    }

    #[tokio::test]
    async fn idle_connections_time_out_and_slow_handlers_do_not() {
        let limits =
            ConnectionLimits { max_connections: 1, header_timeout: SHORT_TIMEOUT, response_timeout: TEST_TIMEOUT * 2 };
        let router = Router::new().fallback(|| sleep(SHORT_TIMEOUT * 2));
        for request in ["", "GET / HT", REQUEST] {
            let mut response = String::new();
            serve_until_closed(request, router.clone(), limits).await.read_to_string(&mut response).await.unwrap();
            assert_eq!(response.starts_with("HTTP/1.1 200"), request == REQUEST, "{response}");
        }
    }

    #[tokio::test]
    async fn a_client_that_does_not_read_its_response_times_out() {
        let limits =
            ConnectionLimits { max_connections: 1, header_timeout: TEST_TIMEOUT * 2, response_timeout: SHORT_TIMEOUT };
        let router = Router::new().fallback(async || {
            sleep(SHORT_TIMEOUT * 2).await;
            vec![0_u8; 64 << 20]
        });
        let mut response = Vec::new();
        serve_until_closed(REQUEST, router, limits).await.read_to_end(&mut response).await.unwrap();
        assert!(response.starts_with(b"HTTP/1.1 200") && response.len() < 64 << 20);
    }
}
