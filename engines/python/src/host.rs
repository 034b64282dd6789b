//! Requests to the host, from Python and from the WASI functions.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::slice;

use serde_json::{Value, json};
use wasmill_abi::{Message, call_host};

#[link(wasm_import_module = "wasmill")]
unsafe extern "C" {
    safe fn get_time_us() -> f64;
}

unsafe extern "C" {
    /// Returns the Python tuple `(str, bytes)`, or null after it raises an exception.
    fn wasmill_create_reply(json: *const u8, json_length: usize, bytes: *const u8, bytes_length: usize) -> *mut c_void;
}

thread_local! {
    static IS_TAKING_SNAPSHOT: Cell<bool> = const { Cell::new(false) };
    /// Operations that completed during `sleep_until`. Python's next `wait` requests return them.
    static COMPLETED_OPERATIONS: RefCell<VecDeque<Message>> = const { RefCell::new(VecDeque::new()) };
}

pub fn send_request(request: &Value, payload: &[u8]) -> Message {
    call_host(request.to_string().as_bytes(), payload)
}

pub fn read_resource(name: &str) -> Vec<u8> {
    send_request(&json!({ "resource": name }), &[]).bytes
}

pub fn write_log(output: &[u8]) {
    call_host(br#""log""#, output);
}

pub fn get_time_ns() -> u64 {
    get_time_us() as u64 * 1000
}

pub fn sleep_until(deadline_ns: u64) {
    while let remaining_ns @ 1.. = deadline_ns.saturating_sub(get_time_ns()) {
        let timeout_ms = u32::try_from(remaining_ns.div_ceil(1_000_000)).unwrap_or(u32::MAX);
        let reply = send_request(&json!({ "wait": { "timeout_ms": timeout_ms } }), &[]);
        if !reply.json.is_empty() {
            COMPLETED_OPERATIONS.with_borrow_mut(|operations| operations.push_back(reply));
        }
    }
}

pub fn run_top_level_code(evaluate: impl FnOnce()) {
    IS_TAKING_SNAPSHOT.set(true);
    evaluate();
    IS_TAKING_SNAPSHOT.set(false);
}

/// A snapshot must contain no random value that the plugin drew, because every job would get the same one.
pub fn fill_random(buffer: &mut [u8]) {
    if IS_TAKING_SNAPSHOT.get() {
        send_request(&json!({ "defer": { "action": "generates a random value", "stack": "" } }), &[]);
    }
    for chunk in buffer.chunks_mut(64 << 10) {
        chunk.copy_from_slice(&send_request(&json!({ "random": chunk.len() }), &[]).bytes);
    }
}

/// Implements `_wasmill.call_host`.
#[unsafe(no_mangle)]
unsafe extern "C" fn wasmill_call_host(
    request: *const u8,
    request_length: usize,
    payload: *const u8,
    payload_length: usize,
) -> *mut c_void {
    // SAFETY: the caller passes two buffers and their lengths.
    let (request, payload) =
        unsafe { (slice::from_raw_parts(request, request_length), slice::from_raw_parts(payload, payload_length)) };
    let is_wait = request.starts_with(br#"{"wait""#);
    let operation = if is_wait { COMPLETED_OPERATIONS.with_borrow_mut(VecDeque::pop_front) } else { None };
    let Message { json, bytes } = operation.unwrap_or_else(|| call_host(request, payload));
    // SAFETY: each pointer and length describe one slice.
    unsafe { wasmill_create_reply(json.as_ptr(), json.len(), bytes.as_ptr(), bytes.len()) }
}
