//! Replaces the two libc functions that Rust's panic handler calls. The originals add 19 WASI imports, and
//! linking those for every instance would be a large part of a short job's cost.

use std::ffi::{c_char, c_int, c_void};

/// Guests have no environment variables.
#[unsafe(no_mangle)]
extern "C" fn getenv(_name: *const c_char) -> *mut c_char {
    std::ptr::null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn write(descriptor: c_int, bytes: *const c_void, length: usize) -> isize {
    assert!(matches!(descriptor, 1 | 2), "writing to a file needs the feature `files` of wasmill-sdk");
    // SAFETY: the caller of `write` guarantees that `bytes` points to `length` readable bytes.
    super::wasm::log::write(unsafe { std::slice::from_raw_parts(bytes.cast(), length) });
    length as isize
}
