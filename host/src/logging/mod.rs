//! The process's own log, on stderr. Writing a line never blocks and never fails.

mod buffer;
mod event;
mod text_format;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::IsTerminal;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use buffer::LineBuffer;
pub use event::LogEvent;
use text_format::TextFields;
use tracing_subscriber::EnvFilter;

const BUFFER_CAPACITY_BYTES: usize = 1 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static BUFFER: LazyLock<Arc<LineBuffer>> =
    LazyLock::new(|| LineBuffer::start(std::io::stderr(), BUFFER_CAPACITY_BYTES));

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

pub fn start(format: LogFormat) {
    let filter = EnvFilter::try_from_env("WASMILL_LOG").unwrap_or_else(|_| "warn,wasmill=info".into());
    let builder = tracing_subscriber::fmt().with_env_filter(filter).with_writer(BUFFER.clone()).with_target(false);
    match format {
        LogFormat::Text => builder.with_ansi(std::io::stderr().is_terminal()).fmt_fields(TextFields).init(),
        LogFormat::Json => builder.json().flatten_event(true).init(),
    }
    // The default hook writes to stderr directly, which would block the panicking thread.
    std::panic::set_hook(Box::new(|panic| {
        write_line(&format!("thread '{}' {panic}", std::thread::current().name().unwrap_or("<unnamed>")));
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            write_line(&backtrace.to_string());
        }
        flush();
    }));
}

/// A non-blocking `eprintln!`, for text that is not a log record.
pub fn write_line(text: &str) {
    BUFFER.push_line(format!("{text}\n").into_bytes());
}

/// Waits at most `FLUSH_TIMEOUT` for the buffered lines to be written. Call it before the process exits.
pub fn flush() {
    BUFFER.wait_until_empty(FLUSH_TIMEOUT);
}

pub fn get_dropped_line_count() -> u64 {
    BUFFER.get_dropped_line_count()
}

/// True while lines are being dropped, or stderr returns errors or blocks.
pub fn is_failing() -> bool {
    BUFFER.is_failing()
}
