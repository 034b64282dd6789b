//! The imports of a WebAssembly build.

pub mod http;

#[cfg(feature = "files")]
pub use crate::bindings::wasmill::job::files;
pub use crate::bindings::wasmill::job::{children, config, context, parents, secrets, sql, steps};

pub mod log {
    use crate::bindings::wasmill::job::log::write_words;

    /// Every handler imports this, because it can panic. `write-words` is cheaper to instantiate than `write`.
    pub fn write(bytes: &[u8]) {
        for chunk in bytes.chunks(64) {
            let mut words = [[0; 8]; 8];
            words.as_flattened_mut()[..chunk.len()].copy_from_slice(chunk);
            write_words(words.map(u64::from_le_bytes).into(), chunk.len() as u8);
        }
    }
}
