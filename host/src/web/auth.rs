//! Authenticates and authorizes requests. The token is sent in a header and never in a cookie, which prevents
//! cross-site request forgery.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::error::ApiError;

const MIN_TOKEN_LENGTH: usize = 16;

/// `read` allows only GET requests, and `operate` allows every request.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Operate,
}

pub struct Access {
    /// Unlike strings, these hashes compare in constant time.
    token_hashes: Vec<(blake3::Hash, Role)>,
    allowed_hosts: Vec<String>,
}

impl Access {
    pub fn new(operator_token: Option<&str>, read_token: Option<&str>, allowed_hosts: &[String]) -> Result<Self> {
        let tokens: Vec<(&str, Role)> = [(read_token, Role::Read), (operator_token, Role::Operate)]
            .into_iter()
            .filter_map(|(token, role)| Some((token?.trim(), role)))
            .collect();
        ensure!(
            !tokens.is_empty() && tokens.iter().all(|(token, _)| token.len() >= MIN_TOKEN_LENGTH && token.is_ascii()),
            "the dashboard needs a token. Set WASMILL_OPERATOR_TOKEN, WASMILL_READ_TOKEN or both to at least \
             {MIN_TOKEN_LENGTH} ASCII characters, such as the output of `openssl rand -hex 24`"
        );
        ensure!(
            operator_token != read_token,
            "WASMILL_OPERATOR_TOKEN and WASMILL_READ_TOKEN are equal. Set them to different values"
        );
        let token_hashes = tokens.iter().map(|(token, role)| (blake3::hash(token.as_bytes()), *role)).collect();
        Ok(Self { token_hashes, allowed_hosts: allowed_hosts.into() })
    }

    pub(super) fn from_environment(allowed_hosts: &[String]) -> Result<Self> {
        let read_variable = |name| std::env::var(name).ok().filter(|token| !token.is_empty());
        let [operator_token, read_token] = ["WASMILL_OPERATOR_TOKEN", "WASMILL_READ_TOKEN"].map(read_variable);
        Self::new(operator_token.as_deref(), read_token.as_deref(), allowed_hosts)
    }

    fn get_role(&self, request: &Request) -> Option<Role> {
        let (scheme, token) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let hash = blake3::hash(token.trim().as_bytes());
        self.token_hashes
            .iter()
            .find(|(expected_hash, _)| *expected_hash == hash && scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, role)| *role)
    }

    /// DNS rebinding needs a name that the attacker controls, so every IP address is allowed.
    fn is_allowed_host(&self, host_header: &str) -> bool {
        host_header.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host();
            name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || name.eq_ignore_ascii_case("localhost")
                || self.allowed_hosts.iter().any(|allowed_host| allowed_host.eq_ignore_ascii_case(name))
        })
    }
}

pub async fn check_host_and_origin(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let headers = request.headers();
    let get_header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default().to_owned());
    let (host, origin) = (get_header(header::HOST).unwrap_or_default(), get_header(header::ORIGIN));
    if !access.is_allowed_host(&host) {
        let message = "the name in the Host header is not allowed. Allow it with --http-host";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    if origin.is_some_and(|origin| origin.split_once("://").is_none_or(|(_, name)| !name.eq_ignore_ascii_case(&host))) {
        let message = "cross-origin requests are not allowed: the Origin header must match the Host header";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message));
    }
    Ok(next.run(request).await)
}

/// Adds the token's `Role` to the request's extensions.
pub async fn require_token(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let Some(role) = access.get_role(&request) else {
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, "send a valid token, as `Authorization: Bearer TOKEN`"));
    };
    if role == Role::Read && !request.method().is_safe() {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "this token is read-only. Use the operator token"));
    }
    request.extensions_mut().insert(role);
    Ok(next.run(request).await)
}
