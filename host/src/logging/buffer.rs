//! A bounded buffer of log lines, and the thread that writes them to a file descriptor.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::io::Errno;

/// A line that takes this long to write indicates that the reader has stalled.
const STALL_TIMEOUT: Duration = Duration::from_secs(5);
const ERROR_RETRY_INTERVAL: Duration = Duration::from_millis(250);
const WOULD_BLOCK_RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub struct LineBuffer {
    capacity_bytes: usize,
    state: Mutex<State>,
    line_added: Condvar,
    writer_progressed: Condvar,
}

#[derive(Default)]
struct State {
    lines: VecDeque<Vec<u8>>,
    /// Includes the line that is being written.
    buffered_bytes: usize,
    write_started_at: Option<Instant>,
    has_write_error: bool,
    dropped_line_count: u64,
    /// The value of `dropped_line_count` when the buffer was last empty.
    reported_line_count: u64,
}

impl LineBuffer {
    pub fn start(output: impl AsFd + Send + 'static, capacity_bytes: usize) -> Arc<Self> {
        let (state, line_added, writer_progressed) = Default::default();
        let buffer = Arc::new(Self { capacity_bytes, state, line_added, writer_progressed });
        let writer = buffer.clone();
        let thread = std::thread::Builder::new().name("log".into());
        thread.spawn(move || writer.run_writer(output.as_fd())).expect("cannot start the log thread");
        buffer
    }

    pub fn push_line(&self, line: Vec<u8>) {
        let mut state = self.state.lock();
        if state.has_write_error || state.buffered_bytes >= self.capacity_bytes {
            state.dropped_line_count += 1;
            return;
        }
        state.buffered_bytes += line.len();
        state.lines.push_back(line);
        self.line_added.notify_one();
    }

    /// Returns early if the output returns errors.
    pub fn wait_until_empty(&self, timeout: Duration) {
        let is_writing = |state: &mut State| state.buffered_bytes > 0 && !state.has_write_error;
        self.writer_progressed.wait_while_for(&mut self.state.lock(), is_writing, timeout);
    }

    pub fn get_dropped_line_count(&self) -> u64 {
        self.state.lock().dropped_line_count
    }

    pub fn is_failing(&self) -> bool {
        let state = self.state.lock();
        state.has_write_error
            || state.dropped_line_count > state.reported_line_count
            || state.write_started_at.is_some_and(|started_at| started_at.elapsed() > STALL_TIMEOUT)
    }

    fn run_writer(&self, output: BorrowedFd<'_>) -> ! {
        loop {
            let mut state = self.state.lock();
            self.line_added.wait_while(&mut state, |state| state.lines.is_empty());
            let line = state.lines.pop_front().expect("the buffer is not empty");
            state.write_started_at = Some(Instant::now());
            drop(state);

            self.write_with_retries(output, &line);

            let mut state = self.state.lock();
            state.buffered_bytes -= line.len();
            (state.write_started_at, state.has_write_error) = (None, false);
            if state.lines.is_empty() {
                let line_count = state.dropped_line_count - state.reported_line_count;
                state.reported_line_count = state.dropped_line_count;
                drop(state);
                if line_count > 0 {
                    tracing::warn!("dropped {line_count} log lines while stderr was blocked or not writable");
                }
                self.writer_progressed.notify_all();
            }
        }
    }

    /// Retrying completes a partly written line, and detects recovery while nothing else is logged.
    fn write_with_retries(&self, output: BorrowedFd<'_>, mut remaining: &[u8]) {
        while !remaining.is_empty() {
            match rustix::io::write(output, remaining) {
                Ok(byte_count @ 1..) => remaining = &remaining[byte_count..],
                // A parent process can leave O_NONBLOCK set on a pipe that it shares.
                Err(Errno::AGAIN | Errno::INTR) => std::thread::sleep(WOULD_BLOCK_RETRY_INTERVAL),
                Ok(0) | Err(_) => {
                    self.state.lock().has_write_error = true;
                    self.writer_progressed.notify_all();
                    std::thread::sleep(ERROR_RETRY_INTERVAL);
                }
            }
        }
    }
}

/// `tracing_subscriber` writes each record with one call.
impl std::io::Write for &LineBuffer {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        self.push_line(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::net::UnixStream;

    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(180);

    #[test]
    fn a_blocked_output_drops_whole_lines_and_recovers() {
        const LINE_COUNT: u64 = 10_000;
        for is_nonblocking in [false, true] {
            let (reader, output) = UnixStream::pair().unwrap();
            output.set_nonblocking(is_nonblocking).unwrap();
            let buffer = LineBuffer::start(output, 500_000);
            (0..LINE_COUNT).for_each(|index| buffer.push_line(format!("{index:0999}\n").into_bytes()));
            assert!(buffer.is_failing());

            let written_count = (LINE_COUNT - buffer.get_dropped_line_count()) as usize;
            let lines: Vec<String> = BufReader::new(&reader).lines().take(written_count).map(Result::unwrap).collect();
            assert!(lines.iter().all(|line| line.len() == 999) && lines.is_sorted());
            buffer.wait_until_empty(TIMEOUT);
            assert!(!buffer.is_failing());
        }
    }

    #[test]
    fn lines_are_counted_as_dropped_after_a_write_error() {
        let buffer = LineBuffer::start(std::fs::File::create("/dev/full").unwrap(), 1000);
        buffer.push_line(b"retried\n".into());
        buffer.wait_until_empty(TIMEOUT);
        assert!(buffer.is_failing());
        buffer.push_line(b"dropped\n".into());
        assert_eq!(buffer.get_dropped_line_count(), 1);
    }
}
