//! The WASI preview 1 functions that the C library calls. The linker uses these definitions instead of importing them.

use std::mem::MaybeUninit;

/// A parameter that the function writes a result to.
type Output<'a, T> = &'a mut MaybeUninit<T>;

/// Defines each function under the C library's symbol for it. A body can use `?` on an `Errno`.
///
/// The C library passes valid buffers, which is the safety requirement of every `unsafe` block in a body.
macro_rules! define_wasi_functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(export_name = concat!("__imported_wasi_snapshot_preview1_", stringify!($name)))]
        #[allow(unreachable_code, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            let result: crate::fs::Result<()> = (|| {
                $body;
                Ok(())
            })();
            result.map_or_else(|errno| errno.raw().into(), |()| 0)
        }
    )*};
}

mod descriptors;
mod paths;
mod process;
