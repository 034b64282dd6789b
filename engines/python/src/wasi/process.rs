//! Clocks, sleep, random values, and the functions for features that a sandbox does not have.

use std::cell::Cell;
use std::slice;

use wasip1::*;
use wasmill_abi::report_error;

use super::Output;
use crate::host::{fill_random, get_time_ns, sleep_until};

thread_local! {
    /// The wall clock's time and the monotonic time, when the latter was last read.
    static LAST_TIMES: Cell<(Timestamp, Timestamp)> = const { Cell::new((0, 0)) };
}

/// The host provides only a wall clock, so the monotonic clock is the sum of that clock's forward steps.
fn read_clock(id: u32) -> Timestamp {
    let wall_time = get_time_ns();
    if id == CLOCKID_REALTIME.raw() {
        return wall_time;
    }
    let (last_wall_time, last_monotonic_time) = LAST_TIMES.get();
    let monotonic_time = last_monotonic_time + wall_time.saturating_sub(last_wall_time);
    LAST_TIMES.set((wall_time, monotonic_time));
    monotonic_time
}

/// Returns the time until the event occurs. A file is always ready.
fn get_delay(subscription: &Subscription) -> Timestamp {
    if subscription.u.tag != EVENTTYPE_CLOCK.raw() {
        return 0;
    }
    // SAFETY: the tag selects this field.
    let clock = unsafe { subscription.u.u.clock };
    let is_absolute = clock.flags & SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME != 0;
    if is_absolute { clock.timeout.saturating_sub(read_clock(clock.id.raw())) } else { clock.timeout }
}

fn create_event(subscription: &Subscription) -> Event {
    let type_ = [EVENTTYPE_CLOCK, EVENTTYPE_FD_READ, EVENTTYPE_FD_WRITE][usize::from(subscription.u.tag)];
    let fd_readwrite = EventFdReadwrite { nbytes: 0, flags: 0 };
    Event { userdata: subscription.userdata, error: ERRNO_SUCCESS, type_, fd_readwrite }
}

#[unsafe(export_name = "__imported_wasi_snapshot_preview1_proc_exit")]
extern "C" fn proc_exit(status: i32) {
    report_error(&format!("the interpreter exited with status {status}"));
    std::process::abort();
}

define_wasi_functions! {
    fn clock_res_get(_id: u32, resolution: Output<Timestamp>) {
        resolution.write(1000);
    }

    fn clock_time_get(id: u32, _precision: Timestamp, time: Output<Timestamp>) {
        time.write(read_clock(id));
    }

    fn poll_oneoff(subscriptions: *const Subscription, events: *mut Event, count: usize, event_count: Output<usize>) {
        // SAFETY: see `define_wasi_functions`.
        let subscriptions = unsafe { slice::from_raw_parts(subscriptions, count) };
        let min_delay = subscriptions.iter().map(get_delay).min().ok_or(ERRNO_INVAL)?;
        sleep_until(get_time_ns().saturating_add(min_delay));
        let event_count = event_count.write(0);
        for subscription in subscriptions.iter().filter(|subscription| get_delay(subscription) <= min_delay) {
            // SAFETY: `events` has room for one event per subscription.
            unsafe { events.add(*event_count).write(create_event(subscription)) };
            *event_count += 1;
        }
    }

    fn random_get(buffer: *mut u8, length: usize) {
        // SAFETY: see `define_wasi_functions`.
        fill_random(unsafe { slice::from_raw_parts_mut(buffer, length) });
    }

    // The runtime fills `os.environ`.
    fn environ_sizes_get(count: Output<usize>, size: Output<usize>) {
        count.write(0);
        size.write(0);
    }

    fn environ_get(_pointers: usize, _buffer: usize) {}

    fn sched_yield() {}

    fn sock_accept(_fd: Fd, _flags: u32, _connection: usize) {
        return Err(ERRNO_NOTSOCK);
    }

    fn sock_recv(_fd: Fd, _vectors: usize, _count: usize, _flags: u32, _length: usize, _output_flags: usize) {
        return Err(ERRNO_NOTSOCK);
    }

    fn sock_send(_fd: Fd, _vectors: usize, _count: usize, _flags: u32, _length: usize) {
        return Err(ERRNO_NOTSOCK);
    }

    fn sock_shutdown(_fd: Fd, _direction: u32) {
        return Err(ERRNO_NOTSOCK);
    }
}
