//! The imports of a native build, which read and update the running test's state.

pub mod state;

pub mod context {
    use std::time::{SystemTime, UNIX_EPOCH};

    use crate::host::fake::state::STATE;

    pub fn id() -> i64 {
        STATE.with_borrow(|state| state.id.unwrap_or(1))
    }

    pub fn attempt() -> u32 {
        STATE.with_borrow(|state| state.previous_attempt_count + 1)
    }

    pub fn tenant() -> Option<String> {
        STATE.with_borrow(|state| state.tenant.clone())
    }

    pub fn deadline() -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64 + 300_000
    }

    pub fn idempotency_key() -> String {
        format!("test-{}", id())
    }

    pub fn meta() -> Option<String> {
        STATE.with_borrow(|state| state.meta.clone())
    }
}

pub mod log {
    use crate::host::fake::state::STATE;

    pub fn write(bytes: &[u8]) {
        STATE.with_borrow_mut(|state| state.logs.push_str(&String::from_utf8_lossy(bytes)));
    }
}

pub mod steps {
    use std::time::Duration;

    use crate::host::fake::state::{STATE, suspend_attempt};

    pub fn begin(name: &str) -> Option<String> {
        STATE.with_borrow_mut(|state| {
            assert_eq!(state.attempt.open_step, None, "steps cannot nest");
            let repetition = state.attempt.completed_step_counts.entry(name.into()).or_default();
            let saved = state.saved_steps.get(&(name.into(), *repetition)).cloned();
            *repetition += u32::from(saved.is_some());
            state.attempt.open_step = saved.is_none().then(|| name.into());
            saved
        })
    }

    pub fn finish(value: Option<&str>) {
        STATE.with_borrow_mut(|state| {
            if let (Some(name), Some(value)) = (state.attempt.open_step.take(), value) {
                let repetition = state.attempt.completed_step_counts.entry(name.clone()).or_default();
                state.saved_steps.insert((name, *repetition), value.into());
                *repetition += 1;
            }
        });
    }

    pub fn sleep(name: &str, ms: u64) -> u64 {
        let has_elapsed = begin(name).is_some();
        finish(Some("0"));
        if has_elapsed || ms == 0 { 0 } else { suspend_attempt(Duration::from_millis(ms)) }
    }

    pub fn progress(done: u64, total: Option<u64>) {
        STATE.with_borrow_mut(|state| state.attempt.progress = Some((done, total)));
    }
}

pub mod parents {
    use serde_json::Value;

    use crate::host::fake::state::STATE;

    pub struct Parent {
        pub id: i64,
        pub state: String,
        pub output: Option<String>,
    }

    pub fn page(after: i64) -> Vec<Parent> {
        let create_parent =
            |(id, result): (i64, &Value)| Parent { id, state: "succeeded".into(), output: Some(result.to_string()) };
        STATE.with_borrow(|state| (1..).zip(&state.parent_results).skip(after as usize).map(create_parent).collect())
    }
}

fn parse_value(json: &str) -> serde_json::Value {
    serde_json::from_str(json).expect("the SDK serialized valid JSON")
}

pub mod children {
    use crate::host::fake::parse_value;
    use crate::host::fake::state::STATE;

    pub fn spawn(kind: &str, args: &str, _options: &str) -> u32 {
        STATE.with_borrow_mut(|state| {
            assert_eq!(state.attempt.open_step, None, "a child job cannot be spawned inside a step");
            state.attempt.children.push((kind.into(), parse_value(args)));
            state.attempt.children.len() as u32 - 1
        })
    }
}

pub mod config {
    use crate::host::fake::state::STATE;

    pub fn get() -> String {
        STATE.with_borrow(|state| state.config.clone()).unwrap_or("{}".into())
    }
}

pub mod secrets {
    use crate::host::fake::state::STATE;

    pub fn get(name: &str) -> String {
        let secret = STATE.with_borrow(|state| state.secrets.get(name).cloned());
        secret.unwrap_or_else(|| panic!("this Test has no secret {name:?}. Add it with .secret({name:?}, …)"))
    }
}

#[cfg(feature = "files")]
pub mod files {
    use crate::host::fake::state::STATE;

    pub fn folder(name: &str) -> std::path::PathBuf {
        let directory = STATE.with_borrow(|state| state.directories.get(name).cloned());
        directory.unwrap_or_else(|| panic!("this Test has no directory {name:?}. Add it with .folder({name:?}, …)"))
    }
}

pub mod sql {
    use serde_json::Value;

    use crate::host::fake::parse_value;
    use crate::host::fake::state::{FakeState, STATE};
    pub use crate::types::sql::Error as Failure;

    fn call_fake(state: &mut FakeState, statement: &str, parameters: &str) -> Result<Vec<Value>, Failure> {
        state.sql.as_mut().expect("this Test has no SQL fake. Set one with .sql(…)")(
            statement,
            &parse_value(parameters),
        )
    }

    pub fn execute(statement: &str, parameter_sets: &[String]) -> Result<u64, Failure> {
        STATE.with_borrow_mut(|state| {
            assert_eq!(state.attempt.open_step, None, "an SQL write cannot be inside a step");
            parameter_sets.iter().try_for_each(|parameters| call_fake(state, statement, parameters).map(drop))?;
            state
                .attempt
                .writes
                .extend(parameter_sets.iter().map(|parameters| (statement.into(), parse_value(parameters))));
            Ok(parameter_sets.len() as u64)
        })
    }

    pub fn query(statement: &str, parameters: &str) -> Result<u32, Failure> {
        STATE.with_borrow_mut(|state| {
            let rows = call_fake(state, statement, parameters)?;
            state.attempt.cursors.push(rows.iter().map(ToString::to_string).collect());
            Ok(state.attempt.cursors.len() as u32 - 1)
        })
    }

    pub fn fetch(cursor: u32) -> Result<Vec<String>, Failure> {
        Ok(STATE.with_borrow_mut(|state| std::mem::take(&mut state.attempt.cursors[cursor as usize])))
    }

    pub fn close(_cursor: u32) {}
}

pub mod http {
    use std::io::{Cursor, Read};

    use flate2::read::{MultiGzDecoder, ZlibDecoder};
    use url::Url;

    use crate::host::fake::state::{FakeResponse, STATE, SentRequest};
    use crate::types::http::{Error, RequestHead, Response};

    pub fn send(request: RequestHead, url: &Url, source: Option<&mut dyn Read>) -> Result<Response, Error> {
        let mut body = Vec::new();
        source.map(|source| source.read_to_end(&mut body)).transpose()?;
        // A URL without a path is recorded as the handler wrote it, without the slash that parsing adds.
        let url = if url.as_str().strip_suffix('/') == Some(&request.url) { request.url } else { url.to_string() };
        let sent = SentRequest { method: request.method, url, headers: request.headers, body };
        let response = STATE.with_borrow_mut(|state| {
            state.requests.push(sent.clone());
            state.http.as_mut().expect("this Test has no HTTP fake. Set one with .http(…)")(&sent)
        })?;
        Ok(decompress_response(response))
    }

    /// The host decodes more content codings than these, and also stacked codings.
    fn decompress_response(FakeResponse { status, headers, body }: FakeResponse) -> Response {
        let is_empty = body.is_empty();
        let mut response = Response { status, headers, body: Box::new(Cursor::new(body)) };
        response.body = match response.header("content-encoding").map(str::to_ascii_lowercase).as_deref() {
            Some("gzip") if !is_empty => Box::new(MultiGzDecoder::new(response.body)),
            Some("deflate") if !is_empty => Box::new(ZlibDecoder::new(response.body)),
            _ => return response,
        };
        response
            .headers
            .retain(|(name, _)| !matches!(&*name.to_ascii_lowercase(), "content-encoding" | "content-length"));
        response
    }
}
