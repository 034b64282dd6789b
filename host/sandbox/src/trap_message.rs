//! Builds the message of a trap from the guest's log and backtrace.

use std::fmt::Write;

use wasmtime::WasmBacktrace;

use crate::text::truncate_text;

const MAX_LOG_TAIL_BYTES: usize = 2048;
const MAX_FRAME_BYTES: usize = 300;

pub(crate) fn extract_panic_message(logs: &str) -> String {
    match logs.rfind("panicked at ") {
        Some(start) => {
            let lines = logs[start..].lines().filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
            lines.collect::<Vec<_>>().join("\n")
        }
        // ComponentizeJS logs this when its event loop is empty while the handler is pending.
        None if logs.contains("event loop error, but no exception is pending") => {
            "the handler awaits a promise that can never settle".into()
        }
        None => {
            let tail = &logs[logs.ceil_char_boundary(logs.len().saturating_sub(MAX_LOG_TAIL_BYTES))..];
            format!("the handler aborted after logging:\n{}", tail.trim())
        }
    }
}

pub(crate) fn append_backtrace(message: &mut String, backtrace: &WasmBacktrace) {
    const PANIC_RUNTIME_PREFIXES: [&str; 6] =
        ["abort", "std::sys::", "std::process::", "std::panicking::", "core::panicking::", "__rustc"];
    let names = backtrace.frames().iter().map(|frame| match frame.func_name() {
        Some(name) => format!("{:#}", rustc_demangle::demangle(name)),
        None => format!("function {}", frame.func_index()),
    });
    message.push_str("\nbacktrace:");
    for name in names.skip_while(|name| PANIC_RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))) {
        let _ = write!(message, "\n  {}", truncate_text(name, MAX_FRAME_BYTES));
    }
}
