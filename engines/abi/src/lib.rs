//! The guest's side of the calls between an engine and its host.
//!
//! A message is JSON text and a byte string. `host/sandbox/src/script/request.rs` lists the requests.

use serde_json::json;

#[link(wasm_import_module = "wasmill")]
unsafe extern "C" {
    /// Returns the lengths of the reply.
    fn call(json: *const u8, json_length: usize, bytes: *const u8, bytes_length: usize) -> u64;
    fn read_message(json: *mut u8, bytes: *mut u8);
}

pub struct Message {
    pub json: Vec<u8>,
    pub bytes: Vec<u8>,
}

/// Copies the host's pending message, which is a reply or the input of an export.
///
/// # Safety
/// `lengths` must be the value that the host passed with that message. Its upper half is the JSON's length.
pub unsafe fn receive_message(lengths: u64) -> Message {
    let mut message = Message { json: vec![0; (lengths >> 32) as usize], bytes: vec![0; lengths as u32 as usize] };
    if lengths != 0 {
        // SAFETY: the host writes exactly the lengths that it reported.
        unsafe { read_message(message.json.as_mut_ptr(), message.bytes.as_mut_ptr()) };
    }
    message
}

pub fn call_host(json: &[u8], bytes: &[u8]) -> Message {
    // SAFETY: the host only reads both slices, and returns the lengths of its reply.
    unsafe { receive_message(call(json.as_ptr(), json.len(), bytes.as_ptr(), bytes.len())) }
}

/// Ends the export with an error that allows a retry.
pub fn report_error(message: &str) {
    call_host(json!({ "retry": { "message": message } }).to_string().as_bytes(), &[]);
}

/// Without this hook, a panic would be a trap with no message.
pub fn install_panic_hook() {
    std::panic::set_hook(Box::new(|panic| drop(call_host(br#""log""#, format!("{panic}\n").as_bytes()))));
}
