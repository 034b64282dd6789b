//! Binds the socket, assembles the routes and their middleware, and starts the server's thread.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::routing::get;
use axum::{Router, middleware};
use tokio::sync::{Mutex, Semaphore};
use wasmill_queue::{Database, Target};

use super::auth::{self, Access};
use super::connections::{ConnectionLimits, accept_connections};
use super::state::AppState;
use super::{assets, error, headers, openapi, routes, validation};
use crate::config::HttpSettings;
use crate::logging::LogEvent;
use crate::monitoring::Monitor;

const MAX_WAITING_REQUESTS: usize = 1000;
const MAX_DATABASE_CONNECTIONS: usize = 4;

pub struct HttpServer {
    listener: TcpListener,
    access: Access,
}

impl HttpServer {
    /// Returns `None` if `settings` has no address. The tokens come from the environment.
    pub fn from_settings(settings: &HttpSettings) -> Result<Option<Self>> {
        let Some(address) = settings.get_address()? else { return Ok(None) };
        Self::bind(address, Access::from_environment(&settings.hosts)?).map(Some)
    }

    pub fn bind(address: SocketAddr, access: Access) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}. Choose another with --http"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, access })
    }

    pub fn get_address(&self) -> SocketAddr {
        self.listener.local_addr().expect("the socket is bound")
    }

    /// Serves until the process exits, on a separate thread so that no request can delay a heartbeat.
    pub fn start(self, target: Target, monitor: Option<Monitor>) -> Result<()> {
        let address = self.get_address();
        tracing::info!(event = ?LogEvent::HttpServerStarted, "serving the dashboard and the API on http://{address}");
        let limits = ConnectionLimits::from_descriptor_limit();
        let state = AppState {
            database: Database::new(target, MAX_DATABASE_CONNECTIONS),
            monitor,
            // A waiting request cannot be evicted, so some connections are reserved for the other requests.
            wait_permits: Semaphore::new(MAX_WAITING_REQUESTS.min(limits.max_connections * 3 / 4)),
            queue_cache: Mutex::default(),
        };
        let router = build_router(state, Arc::new(self.access));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(self.listener)?
        };
        let accept_loop = accept_connections(listener, router, limits);
        std::thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(accept_loop))?;
        Ok(())
    }
}

/// A layer applies only to the routes above it, and the last layer runs first.
fn build_router(state: AppState, access: Arc<Access>) -> Router {
    Router::from(routes::build_authenticated_routes())
        .route_layer(middleware::from_fn(validation::validate_request))
        .route_layer(middleware::from_fn_with_state(access.clone(), auth::require_token))
        .route("/openapi.json", get(openapi::serve_document))
        .fallback(assets::serve_file)
        .layer(middleware::from_fn_with_state(access, auth::check_host_and_origin))
        .merge(routes::build_probe_routes())
        .layer(middleware::map_response(error::convert_rejection))
        .layer(middleware::map_response(headers::add_security_headers))
        .with_state(Arc::new(state))
}
