//! Copies messages between the host and an engine's memory. `engines/abi` is the other side.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use wasmtime::error::Context;
use wasmtime::{Caller, Linker, Memory, Result};

use crate::error::{HostCallError, OVERSIZED_VALUE_MESSAGE, require};
use crate::limits::MAX_JSON_BYTES;
use crate::script::assets::ScriptEngine;
use crate::script::request::Request;

/// Escaping can double the size of the JSON text that a request contains.
const MAX_REQUEST_BYTES: usize = 2 * MAX_JSON_BYTES;

/// The parameters of the `call` import: the address and the length of the request's JSON, and of its payload.
pub(crate) type CallParameters = (u32, u32, u32, u32);

#[derive(Default)]
pub(crate) struct Message {
    pub json: Vec<u8>,
    pub bytes: Vec<u8>,
}

impl Message {
    pub fn from_value(value: impl Serialize) -> Self {
        Self { json: serde_json::to_vec(&value).expect("a reply is serializable"), bytes: Vec::new() }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { json: Vec::new(), bytes }
    }
}

/// The state that the imports of one engine instance share.
#[derive(Default)]
pub(crate) struct Mailbox {
    /// Both are set before the engine is instantiated.
    pub memory: Option<Memory>,
    pub engine: Option<ScriptEngine>,
    pending_message: Message,
}

impl Mailbox {
    pub fn read_resource(&self, name: &str) -> Message {
        Message::from_bytes(self.engine.map_or_default(|engine| engine.read_resource(name)))
    }

    /// Keeps `message` until the engine reads it, and returns its two lengths in one integer.
    pub fn post_message(&mut self, message: Message) -> u64 {
        self.pending_message = message;
        (self.pending_message.json.len() as u64) << 32 | self.pending_message.bytes.len() as u64
    }
}

fn get_memory<Data: AsMut<Mailbox>>(caller: &mut Caller<'_, Data>) -> Memory {
    caller.data_mut().as_mut().memory.expect("an engine has a memory")
}

/// Returns the request and its payload.
pub(crate) fn read_request<Data: AsMut<Mailbox>>(
    caller: &mut Caller<'_, Data>,
    (json_address, json_length, payload_address, payload_length): CallParameters,
) -> Result<(Request, Vec<u8>)> {
    let is_within_limits = json_length as usize <= MAX_REQUEST_BYTES && payload_length as usize <= MAX_JSON_BYTES;
    require!(is_within_limits, "{OVERSIZED_VALUE_MESSAGE}");
    let memory = get_memory(caller).data(&caller);
    let get_slice = |address: u32, length: u32| {
        memory.get(address as usize..address as usize + length as usize).context("the request is out of bounds")
    };
    let request = serde_json::from_slice(get_slice(json_address, json_length)?)
        .map_err(|error| HostCallError::Misuse(format!("the script passed an invalid value to the host: {error}")))?;
    Ok((request, get_slice(payload_address, payload_length)?.to_vec()))
}

/// Defines every function that an engine imports, except `wasmill.call`.
pub(crate) fn add_common_imports<Data: AsMut<Mailbox> + 'static>(linker: &mut Linker<Data>) -> Result<()> {
    linker.func_wrap(
        "wasmill",
        "read_message",
        |mut caller: Caller<'_, Data>, json: u32, bytes: u32| -> Result<()> {
            let (memory, message) =
                (get_memory(&mut caller), std::mem::take(&mut caller.data_mut().as_mut().pending_message));
            memory.write(&mut caller, json as usize, &message.json)?;
            Ok(memory.write(&mut caller, bytes as usize, &message.bytes)?)
        },
    )?;
    let get_time_us = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as f64;
    linker.func_wrap("wasmill", "get_time_us", get_time_us)?;
    // The name that QuickJS's bindings import.
    linker.func_wrap("env", "__rquickjs_host_now_us", get_time_us)?;
    Ok(())
}
