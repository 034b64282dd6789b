//! Links the packages' `PyInit_` functions into one library, and seeds their hash tables.
//!
//! Like CPython's own hash seed, these seeds can be part of a snapshot.

use {_pydantic_core as _, jiter_python as _};

/// Replaces the WASI function that the standard library imports. `../build` finds its symbol.
#[unsafe(export_name = env!("RANDOM_GET_SYMBOL"))]
unsafe extern "C" fn fill_hash_seed(buffer: *mut u8, length: usize) -> i32 {
    let seed = wasmill_abi::call_host(format!(r#"{{"random":{length}}}"#).as_bytes(), &[]).bytes;
    // SAFETY: the caller passes a buffer of `length` bytes.
    unsafe { buffer.copy_from(seed[..length].as_ptr(), length) };
    0
}

/// The custom backend of `getrandom`, which only `ahash` calls.
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(buffer: *mut u8, length: usize) -> Result<(), getrandom::Error> {
    // SAFETY: as above.
    unsafe { fill_hash_seed(buffer, length) };
    Ok(())
}
