//! Runs the actions in its args in order, and returns the last action's result.

use std::fs::{self, File};
use std::hint::black_box;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasmill_sdk::{Error, Job, Result, Value, handler, json};

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Script {
    Sequence(Vec<Action>),
    Single(Action),
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Echo(Value),
    Context,
    NowUs,
    SleepMs(u64),
    SpinMs(u64),
    AllocateMib(usize),
    Panic(String),
    Recurse,
    /// Fails this many attempts, with no delay between them.
    FailAttempts(u32),
    Retry(String),
    Fail(String),
    SnoozeOnceMs(u64),
    Log(String),
    PrintLines(usize),
    ResultBytes(usize),
    Length(String),
    RandomBytes(u64),
    Handles(usize),
    /// Reports the environment variables, directories and sockets that it can access.
    ListHostAccess,
    /// Counts its calls in a static variable.
    Count,
    Nul,
    /// Opens a path this many times, and leaks each file.
    LeakFiles(String, usize),
    /// Like `LeakFiles`, but it drops each descriptor and leaks a stream of it.
    LeakStreams(String, usize),
    /// Reads a file this many times.
    ReadFile(String, usize),
    /// Writes to a new file through WASI until a write fails or it has written 1 MiB, and returns the error code.
    FillDisk,
    WaitUntilExists(String),
}

#[handler]
fn probe(mut job: Job<Script>) -> Result<Value> {
    match std::mem::replace(&mut job.args, Script::Sequence(Vec::new())) {
        Script::Single(action) => run_action(&job, action),
        Script::Sequence(actions) => actions.into_iter().try_fold(Value::Null, |_, action| run_action(&job, action)),
    }
}

fn run_action(job: &Job<Script>, action: Action) -> Result<Value> {
    let to_unix_us = |time: SystemTime| time.duration_since(UNIX_EPOCH).map(|elapsed| elapsed.as_micros() as u64);
    match action {
        Action::Echo(value) => return Ok(value),
        Action::Context => {
            return Ok(json!({
                "id": job.id(),
                "attempt": job.attempt(),
                "tenant": job.tenant(),
                "key": job.idempotency_key(),
                "meta": job.meta(),
                "seconds_left": job.deadline().duration_since(SystemTime::now())?.as_secs(),
            }));
        }
        Action::NowUs => return Ok(json!(to_unix_us(SystemTime::now())?)),
        Action::SleepMs(ms) => std::thread::sleep(Duration::from_millis(ms)),
        Action::SpinMs(ms) => {
            let started_at = Instant::now();
            while started_at.elapsed() < Duration::from_millis(ms) {
                (0..100_000u32).for_each(|index| _ = black_box(index));
            }
        }
        Action::AllocateMib(mib) => std::mem::forget(black_box(vec![1u8; mib << 20])),
        Action::Panic(message) => panic_with_message(&message),
        Action::Recurse => return Ok(json!(recurse(black_box(u64::MAX)))),
        Action::FailAttempts(count) if job.attempt() <= count => {
            return Err(Error::retry_after(Duration::ZERO, "not yet"));
        }
        Action::Retry(message) => Err(std::io::Error::other(message))?,
        Action::Fail(message) => return Err(Error::fail(message)),
        Action::SnoozeOnceMs(ms) if job.attempt() == 1 => return Err(Error::snooze(Duration::from_millis(ms))),
        Action::FailAttempts(_) | Action::SnoozeOnceMs(_) => {}
        Action::Log(message) => wasmill_sdk::info!("{message}"),
        Action::PrintLines(count) => (0..count).for_each(|line| println!("line {line}")),
        Action::ResultBytes(bytes) => return Ok(json!("x".repeat(bytes))),
        Action::Length(text) => return Ok(json!(text.len())),
        Action::RandomBytes(bytes) => return Ok(json!(wasip2::random::random::get_random_bytes(bytes))),
        Action::Handles(count) => {
            (0..count).for_each(|_| std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(1)));
        }
        Action::ListHostAccess => {
            return Ok(json!({
                "environment": wasip2::cli::environment::get_environment(),
                "directories": wasip2::filesystem::preopens::get_directories().len(),
                "socket": wasip2::sockets::tcp_create_socket::create_tcp_socket(
                    wasip2::sockets::network::IpAddressFamily::Ipv4).is_ok(),
            }));
        }
        Action::Count => {
            static CALL_COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(1);
            return Ok(json!(CALL_COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)));
        }
        Action::LeakFiles(path, count) => (0..count).try_for_each(|_| File::open(&path).map(std::mem::forget))?,
        Action::LeakStreams(name, count) => {
            let (directory, _) = wasip2::filesystem::preopens::get_directories().remove(0);
            for _ in 0..count {
                let file = directory.open_at(PathFlags::empty(), &name, OpenFlags::empty(), DescriptorFlags::READ)?;
                std::mem::forget(file.read_via_stream(0)?);
            }
        }
        Action::ReadFile(path, count) => (0..count).try_for_each(|_| fs::read(&path).map(drop))?,
        Action::FillDisk => {
            let (directory, _) = wasip2::filesystem::preopens::get_directories().remove(0);
            let file = directory.open_at(PathFlags::empty(), "filler", OpenFlags::CREATE, DescriptorFlags::WRITE)?;
            let stream = file.write_via_stream(0)?;
            let first_error = (0..256).find_map(|_| stream.blocking_write_and_flush(&[0; 4096]).err());
            if let Some(wasip2::io::streams::StreamError::LastOperationFailed(error)) = first_error {
                return Ok(json!(wasip2::filesystem::types::filesystem_error_code(&error).map(|code| code.name())));
            }
        }
        Action::WaitUntilExists(path) => {
            while !fs::exists(&path)? {
                std::thread::sleep(Duration::from_millis(100));
            }
        }
        Action::Nul => {
            eprintln!("before\0after");
            return if job.attempt() == 1 {
                Err(Error::retry_after(Duration::ZERO, "a\0b"))
            } else {
                Ok(json!("a\0b"))
            };
        }
    }
    Ok(Value::Null)
}

#[inline(never)]
fn panic_with_message(message: &str) {
    assert!(black_box(false), "{message}");
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(recurse(depth - 1)) + 1 }
}
