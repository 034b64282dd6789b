//! The functions of `hashlib` that CPython takes from OpenSSL. `lib/_wasmill_hashlib.py` validates their arguments.

use std::ffi::{CStr, c_char};
use std::slice;

use hmac::SimpleHmac;
use pbkdf2::{pbkdf2, pbkdf2_hmac};

/// `DerivationBuffers` in `c/module.c`.
#[repr(C)]
struct DerivationBuffers {
    password: *const u8,
    password_length: usize,
    salt: *const u8,
    salt_length: usize,
    key: *mut u8,
    key_length: usize,
}

impl DerivationBuffers {
    fn get_slices(&mut self) -> (&[u8], &[u8], &mut [u8]) {
        // SAFETY: only the C caller creates this type, from three valid buffers. Nothing else refers to `key`.
        unsafe {
            (
                slice::from_raw_parts(self.password, self.password_length),
                slice::from_raw_parts(self.salt, self.salt_length),
                slice::from_raw_parts_mut(self.key, self.key_length),
            )
        }
    }
}

/// Returns false if `hash_name` is not supported.
#[unsafe(no_mangle)]
unsafe extern "C" fn wasmill_derive_pbkdf2(
    buffers: &mut DerivationBuffers,
    hash_name: *const c_char,
    iterations: u32,
) -> bool {
    let (password, salt, key) = buffers.get_slices();
    // SAFETY: the caller passes a C string.
    match unsafe { CStr::from_ptr(hash_name) }.to_bytes() {
        b"md5" => pbkdf2_hmac::<md5::Md5>(password, salt, iterations, key),
        b"sha1" => pbkdf2_hmac::<sha1::Sha1>(password, salt, iterations, key),
        b"sha224" => pbkdf2_hmac::<sha2::Sha224>(password, salt, iterations, key),
        b"sha256" => pbkdf2_hmac::<sha2::Sha256>(password, salt, iterations, key),
        b"sha384" => pbkdf2_hmac::<sha2::Sha384>(password, salt, iterations, key),
        b"sha512" => pbkdf2_hmac::<sha2::Sha512>(password, salt, iterations, key),
        b"sha3_256" => return pbkdf2::<SimpleHmac<sha3::Sha3_256>>(password, salt, iterations, key).is_ok(),
        b"sha3_512" => return pbkdf2::<SimpleHmac<sha3::Sha3_512>>(password, salt, iterations, key).is_ok(),
        _ => return false,
    }
    true
}

/// Returns false if the parameters are invalid.
#[unsafe(no_mangle)]
extern "C" fn wasmill_derive_scrypt(buffers: &mut DerivationBuffers, log_n: u8, r: u32, p: u32) -> bool {
    let (password, salt, key) = buffers.get_slices();
    scrypt::Params::new(log_n, r, p).is_ok_and(|parameters| scrypt::scrypt(password, salt, &parameters, key).is_ok())
}
