//! The Python engine's exports. Each one calls the function of the same name in `_wasmill_runtime`.

mod fs;
mod host;
mod key_derivation;
mod wasi;

use std::ffi::{CStr, c_char};

use serde::Deserialize;
use wasmill_abi::{install_panic_hook, receive_message, report_error};
// Only CPython's modules call these libraries.
use libz_sys as _;
#[cfg(target_os = "wasi")]
use {bzip2_sys as _, liblzma_sys as _, libsqlite3_sys as _};

// `c/` defines the functions that start with `wasmill_`. They report their own errors to the host.
unsafe extern "C" {
    /// Unless something calls it, the linker makes every export run the C library's constructors.
    fn __wasm_call_ctors();
    /// Initializes the main thread, which thread-local storage needs.
    fn __wasi_init_tp();
    safe fn wasmill_initialize_interpreter() -> bool;
    fn wasmill_call_prepare(settings: *const u8, length: usize);
    safe fn wasmill_call_evaluate();
    fn wasmill_call_run(args: *const u8, length: usize);
    safe fn wasmill_optimize_snapshot();
}

#[derive(Deserialize)]
struct Settings {
    file_name: String,
    environment: Environment,
}

#[derive(Deserialize)]
struct Environment {
    #[serde(default)]
    directory_names: Vec<String>,
}

/// # Safety
/// `lengths` must describe the host's pending message, and this must be the first call to the instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn prepare(lengths: u64) {
    // SAFETY: guaranteed by the caller.
    let message = unsafe {
        __wasi_init_tp();
        __wasm_call_ctors();
        receive_message(lengths)
    };
    install_panic_hook();
    let Settings { file_name, environment } = serde_json::from_slice(&message.json).expect("the settings are valid");
    if let Err(error) = fs::mount::mount_all(&file_name, message.bytes, &environment.directory_names) {
        return report_error(&format!("{file_name} is not a valid zip archive: {error}"));
    }
    if wasmill_initialize_interpreter() {
        // SAFETY: the pointer and the length describe one slice.
        unsafe { wasmill_call_prepare(message.json.as_ptr(), message.json.len()) };
        wasmill_optimize_snapshot();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn evaluate(_lengths: u64) {
    host::run_top_level_code(|| wasmill_call_evaluate());
    wasmill_optimize_snapshot();
}

/// # Safety
/// `lengths` must describe the host's pending message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn run(lengths: u64) {
    // SAFETY: guaranteed by the caller. The pointer and the length describe one slice.
    unsafe {
        let args = receive_message(lengths).json;
        wasmill_call_run(args.as_ptr(), args.len());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wasmill_report_error(message: *const c_char) {
    // SAFETY: the caller passes a C string.
    report_error(&unsafe { CStr::from_ptr(message) }.to_string_lossy());
}
