//! A host that serves the HTTP API.

use std::process::Command;

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::{Process, find_free_port, spawn_ready_host};

pub const OPERATOR_TOKEN: &str = "operator-token-for-tests";
pub const READ_TOKEN: &str = "read-only-token-for-tests";

pub struct Api {
    pub host: Process,
    pub origin: String,
    client: Client,
}

impl Api {
    /// `command` is a `wasmill run` command.
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, spawn_ready_host)
    }

    pub fn start_with(command: &mut Command, spawn: impl FnOnce(&mut Command) -> Process) -> Self {
        let port = find_free_port();
        command.envs([("WASMILL_OPERATOR_TOKEN", OPERATOR_TOKEN), ("WASMILL_READ_TOKEN", READ_TOKEN)]);
        wasmill_sandbox::install_tls_provider();
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        Self {
            host: spawn(command.args(["--http", &port.to_string()])),
            origin: format!("http://127.0.0.1:{port}"),
            client,
        }
    }

    /// Adds no token. `line` is a method and a path.
    pub fn build_request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.origin))
    }

    /// Waits until `/readyz` has this status, and a body that contains `reason`.
    #[track_caller]
    pub fn wait_for_readiness(&self, status: u16, reason: &str) {
        let get_readiness = || {
            let response = self.build_request("GET /readyz").send().unwrap();
            (response.status(), response.text().unwrap())
        };
        let description = format!("/readyz to return {status} {reason}");
        super::wait_until(&description, get_readiness, |(actual, body)| *actual == status && body.contains(reason));
    }

    /// Sends the operator token, and returns the status and the body.
    pub fn send_json(&self, line: &str, body: &Value) -> (u16, Value) {
        let request = self.build_request(line).bearer_auth(OPERATOR_TOKEN).header("content-type", "application/json");
        let response = request.body(body.to_string()).send().unwrap();
        (response.status().as_u16(), serde_json::from_slice(&response.bytes().unwrap()).unwrap_or_default())
    }

    #[track_caller]
    pub fn get_text(&self, path: &str) -> String {
        let response = self.build_request(&format!("GET {path}")).bearer_auth(READ_TOKEN).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    #[track_caller]
    pub fn get_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.get_text(path)).unwrap()
    }
}
