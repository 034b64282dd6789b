//! The code that `#[handler]` expands to.

#[cfg(target_family = "wasm")]
pub use crate::bindings::exports::wasmill::job::handler::{Guest, Retry, Stop};

#[cfg(target_family = "wasm")]
#[macro_export]
#[doc(hidden)]
macro_rules! __export_handler {
    ($handler:ident) => {
        const _: () = {
            struct WasmillPlugin;

            impl $crate::export::Guest for WasmillPlugin {
                fn run(
                    args: ::std::string::String,
                ) -> ::std::result::Result<::std::string::String, $crate::export::Stop> {
                    $crate::export::run_exported_handler(self::$handler, &args)
                }
            }

            $crate::bindings::export!(WasmillPlugin);
        };
    };
}

/// A native build exports nothing, and only type-checks the handler.
#[cfg(not(target_family = "wasm"))]
#[macro_export]
#[doc(hidden)]
macro_rules! __export_handler {
    ($handler:ident) => {
        const _: () = {
            let _ = || $crate::testing::run($handler, ());
        };
    };
}

/// Runs `handler`, and converts its error to the WIT's `stop`.
#[cfg(target_family = "wasm")]
pub fn run_exported_handler<Args: serde::de::DeserializeOwned, Output: serde::Serialize>(
    handler: impl FnOnce(crate::job::Job<Args>) -> crate::error::Result<Output>,
    args: &str,
) -> Result<String, Stop> {
    use crate::error::Error;
    use crate::host::to_milliseconds;

    crate::run::run_handler(handler, args).map_err(|error| match error {
        Error::Retry { message, delay } => Stop::Retry(Retry { message, delay_ms: delay.map(to_milliseconds) }),
        Error::Fail(message) => Stop::Fail(message),
        Error::Snooze(delay) => Stop::Snooze(to_milliseconds(delay)),
    })
}
