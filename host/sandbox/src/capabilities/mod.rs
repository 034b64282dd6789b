//! The rules and state behind each import, one module per capability.
//!
//! A capability receives a [`context::CallContext`] and plain arguments. It does not depend on `Guest` or on a
//! Wasmtime store.
//!
//! CONTRIBUTING.md lists the steps for adding one.

pub mod children;
pub mod context;
pub mod files;
pub mod http;
pub mod secrets;
pub mod sql;
pub mod steps;

use crate::capabilities::children::Children;
use crate::capabilities::files::FileErrors;
use crate::capabilities::http::HttpHooks;
use crate::capabilities::http::operations::HttpOperations;
use crate::capabilities::steps::Steps;

/// The state of all capabilities during one attempt. It is reset before an instance is reused.
///
/// Every attempt constructs it, so `default` must not allocate.
#[derive(Default)]
pub(crate) struct CapabilityState {
    pub steps: Steps,
    pub children: Children,
    pub file_errors: FileErrors,
    /// Created by the first `wasi:http` call.
    pub http: Option<HttpHooks>,
    /// Only a script has them.
    pub http_operations: Option<Box<HttpOperations>>,
}
