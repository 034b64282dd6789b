//! Answers a script's requests with the same code that a component's imports call.

use std::time::Duration;

use serde_json::json;
use wasmtime::{Result, bail};
use wasmtime_wasi::p2::bindings::random::random;
use wasmtime_wasi::random::WasiRandomView;

use crate::backend::SqlFailure;
use crate::bindings::exports::wasmill::job::handler::{Retry, Stop};
use crate::bindings::wasmill::job::{children, config, context, files, parents, secrets, sql, steps};
use crate::capabilities::http::operations::HttpOperations;
use crate::capabilities::http::session::{Exchange, MAX_OPEN_EXCHANGES};
use crate::guest::script::files::answer_file_request;
use crate::guest::state::Guest;
use crate::script::message::Message;
use crate::script::request::Request;

pub(super) async fn answer_request(guest: &mut Guest, request: Request, payload: Vec<u8>) -> Result<Message> {
    Ok(match request {
        Request::Succeed => set_outcome(guest, Ok(String::from_utf8(payload)?)),
        Request::Retry { message, delay_ms } => set_outcome(guest, Err(Stop::Retry(Retry { message, delay_ms }))),
        Request::Fail(message) => set_outcome(guest, Err(Stop::Fail(message))),
        Request::Snooze(delay_ms) => set_outcome(guest, Err(Stop::Snooze(delay_ms))),
        Request::Defer { .. } => bail!("only top-level code can be deferred"),
        Request::Resource(name) => guest.mailbox.read_resource(&name),
        Request::Log => {
            guest.context.log.append_bytes(&payload);
            Message::default()
        }
        Request::Random(length) => Message::from_bytes(random::Host::get_random_bytes(guest.random(), length.into())?),
        // Boxed, because every call allocates this function's future.
        request => Box::pin(answer_capability_request(guest, request, payload)).await?,
    })
}

async fn answer_capability_request(guest: &mut Guest, request: Request, payload: Vec<u8>) -> Result<Message> {
    Ok(match request {
        Request::Wait { timeout_ms } => wait_for_operation(guest, timeout_ms).await,
        Request::Context => Message::from_value(json!({
            "id": context::Host::id(guest).to_string(),
            "attempt": context::Host::attempt(guest),
            "tenant": context::Host::tenant(guest),
            "deadline": context::Host::deadline(guest),
            "idempotency_key": context::Host::idempotency_key(guest),
            "meta": context::Host::meta(guest),
        })),
        Request::Config => Message::from_value(config::Host::get(guest)),
        Request::Secret(name) => Message::from_value(secrets::Host::get(guest, name)?),
        Request::Folder(name) => Message::from_value(files::Host::folder(guest, name)?),
        Request::BeginStep(name) => Message::from_value(steps::Host::begin(guest, name).await?),
        Request::FinishStep(value) => steps::Host::finish(guest, value).await.map(Message::from_value)?,
        Request::Sleep { name, duration_ms } => {
            Message::from_value(steps::Host::sleep(guest, name, duration_ms).await?)
        }
        Request::Progress { done, total } => {
            steps::Host::progress(guest, done, total).await.map(Message::from_value)?
        }
        Request::Parents(after_id) => {
            let page = parents::Host::page(guest, after_id.parse()?).await?;
            let rows: Vec<_> = page.into_iter().map(|row| (row.id.to_string(), row.state, row.output)).collect();
            Message::from_value(rows)
        }
        Request::Spawn { kind, args, options } => {
            Message::from_value(children::Host::spawn(guest, kind, args, options)?)
        }
        Request::SqlExecute { statement, parameters } => {
            encode_sql_result(sql::Host::execute(guest, statement, parameters).await?)
        }
        Request::SqlQuery { statement, parameters } => {
            encode_sql_result(sql::Host::query(guest, statement, parameters).await?)
        }
        Request::SqlFetch(cursor) => encode_sql_result(sql::Host::fetch(guest, cursor).await?),
        Request::SqlClose(cursor) => sql::Host::close(guest, cursor).await.map(Message::from_value)?,
        Request::HttpSend(head) => {
            if guest.get_http_hooks().session.count_open_exchanges() >= MAX_OPEN_EXCHANGES {
                // A closed exchange counts until its task has run.
                tokio::task::yield_now().await;
            }
            guest.reserve_descriptors(1)?;
            let exchange = Exchange { session: guest.get_http_hooks().session.clone() };
            Message::from_value(get_operations(guest).start_request(exchange, head, payload)?)
        }
        Request::HttpWrite(exchange_id) => {
            Message::from_value(get_operations(guest).start_write(exchange_id, payload)?)
        }
        Request::HttpRead(exchange_id) => Message::from_value(get_operations(guest).start_read(exchange_id)?),
        Request::HttpClose(exchange_id) => {
            get_operations(guest).close_exchange(exchange_id);
            Message::default()
        }
        Request::File(request) => answer_file_request(guest, request, payload).await?,
        _ => unreachable!("`answer_request` handles the other requests"),
    })
}

fn set_outcome(guest: &mut Guest, outcome: Result<String, Stop>) -> Message {
    guest.script_outcome = Some(outcome);
    Message::default()
}

fn get_operations(guest: &mut Guest) -> &mut HttpOperations {
    guest.capabilities.http_operations.get_or_insert_default()
}

async fn wait_for_operation(guest: &mut Guest, timeout_ms: Option<u32>) -> Message {
    let completion = get_operations(guest).wait_for_completion();
    match timeout_ms {
        Some(timeout_ms) => {
            tokio::time::timeout(Duration::from_millis(timeout_ms.into()), completion).await.unwrap_or_default()
        }
        None => completion.await,
    }
}

fn encode_sql_result(result: Result<impl serde::Serialize, SqlFailure>) -> Message {
    Message::from_value(result.map_err(|failure| json!({ "code": failure.code, "message": failure.message })))
}
