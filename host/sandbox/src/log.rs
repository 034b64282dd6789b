//! An attempt's log, which is also its stdout and stderr. Above `MAX_LOG_BYTES`, the middle is discarded.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::redaction::Redactor;
use crate::text::truncate_text;

const MAX_LOG_BYTES: usize = 64 << 10;
/// For each of the head and the tail. It leaves space for the marker between them.
const MAX_PART_BYTES: usize = MAX_LOG_BYTES / 2 - 64;

/// Clones share one buffer.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<LogBuffer>>);

#[derive(Default)]
struct LogBuffer {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    written_bytes: usize,
}

impl Log {
    pub fn append_bytes(&self, bytes: &[u8]) {
        let buffer = &mut *self.0.lock();
        buffer.written_bytes += bytes.len();
        let (head, tail) = bytes.split_at(bytes.len().min(MAX_PART_BYTES - buffer.head.len()));
        buffer.head.extend(head);
        let tail = &tail[tail.len().saturating_sub(MAX_PART_BYTES)..];
        buffer.tail.drain(..(buffer.tail.len() + tail.len()).saturating_sub(MAX_PART_BYTES));
        buffer.tail.extend(tail);
    }

    /// Empties the log, and returns its redacted text.
    pub fn take_text(&self, redactor: &Redactor) -> Option<String> {
        let LogBuffer { mut head, tail, written_bytes } = std::mem::take(&mut *self.0.lock());
        let decode_text = |bytes: &[u8]| redactor.redact_text(String::from_utf8_lossy(bytes).replace('\0', "\u{FFFD}"));
        let text = match written_bytes - head.len() - tail.len() {
            _ if written_bytes == 0 => return None,
            0 => {
                head.extend(tail);
                decode_text(&head)
            }
            discarded_bytes => {
                // A partial secret, which no pattern matches, may be on either side of the discarded range.
                let margin = redactor.get_max_pattern_length();
                let (head, tail) = (decode_text(&head), decode_text(&Vec::from(tail)));
                let head = &head[..head.floor_char_boundary(head.len().saturating_sub(margin))];
                let tail = &tail[tail.ceil_char_boundary(margin)..];
                format!("{head}\n[{} bytes truncated]\n{tail}", discarded_bytes + 2 * margin)
            }
        };
        // Replacing invalid UTF-8 can triple the size.
        Some(truncate_text(text, MAX_LOG_BYTES))
    }
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Log {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.append_bytes(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_LOG_BYTES)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Log {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<std::io::Result<usize>> {
        self.append_bytes(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
