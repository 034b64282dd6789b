//! Polling for a condition, with a timeout.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// The default is long because tests share two cores, and no test may depend on speed.
pub fn get_test_timeout() -> Duration {
    Duration::from_secs(super::read_env_number("TEST_TIMEOUT_SECONDS", 180) as u64)
}

/// Polls until `poll` returns `Ok`. A timeout reports the last `Err`.
#[track_caller]
pub fn wait_until_ok<T, E: Debug>(description: &str, mut poll: impl FnMut() -> Result<T, E>) -> T {
    let (started_at, timeout) = (Instant::now(), get_test_timeout());
    loop {
        let last_value = match poll() {
            Ok(value) => return value,
            Err(last_value) => last_value,
        };
        let elapsed = started_at.elapsed();
        assert!(elapsed < timeout, "timed out after {timeout:?} waiting for {description}; last value: {last_value:?}");
        std::thread::sleep((elapsed / 10).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Polls `get_value` until its result satisfies `is_expected`, and returns that result.
#[track_caller]
pub fn wait_until<T: Debug>(
    description: &str,
    mut get_value: impl FnMut() -> T,
    is_expected: impl Fn(&T) -> bool,
) -> T {
    wait_until_ok(description, || {
        let value = get_value();
        if is_expected(&value) { Ok(value) } else { Err(value) }
    })
}

#[track_caller]
pub fn wait_until_some<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    wait_until_ok(description, || poll().ok_or(None::<()>))
}

/// Only for injecting a fault or pacing load. To prove that something does not happen, wait for a later event.
pub fn sleep_ms(duration_ms: u64) {
    std::thread::sleep(Duration::from_millis(duration_ms));
}
