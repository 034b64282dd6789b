//! Time-slices CPU-bound guests with Wasmtime's epoch interruption.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Engine, UpdateDeadline};

const TICK_INTERVAL: Duration = Duration::from_millis(2);
/// Two, so that a time slice lasts at least one full `TICK_INTERVAL`.
pub(crate) const TICKS_PER_TIME_SLICE: u64 = 2;

#[derive(Default)]
pub(crate) struct Preemption {
    attempt_count: AtomicUsize,
    /// Guests that were preempted and have not resumed.
    runnable_count: AtomicUsize,
    ticker: OnceLock<Thread>,
}

/// Decrements its counter on drop.
pub(crate) struct CounterGuard<'a>(&'a AtomicUsize);

impl Drop for CounterGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Preemption {
    pub fn start_ticker(engine: &Engine) -> std::io::Result<Arc<Self>> {
        let preemption = Arc::<Self>::default();
        let (shared, engine) = (preemption.clone(), engine.weak());
        let ticker = thread::Builder::new().name("epoch".into()).spawn(move || {
            while let Some(()) = engine.upgrade().map(|engine| engine.increment_epoch()) {
                // An idle host has no timer wake-ups.
                if shared.attempt_count.load(SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK_INTERVAL);
            }
        })?;
        preemption.ticker.get_or_init(|| ticker.thread().clone());
        Ok(preemption)
    }

    /// The ticker runs until the returned guard is dropped.
    pub fn register_attempt(&self) -> CounterGuard<'_> {
        if self.attempt_count.fetch_add(1, SeqCst) == 0
            && let Some(ticker) = self.ticker.get()
        {
            ticker.unpark();
        }
        CounterGuard(&self.attempt_count)
    }

    pub fn count_runnable_guests(&self) -> usize {
        self.runnable_count.load(SeqCst)
    }

    pub fn end_time_slice(self: Arc<Self>) -> UpdateDeadline {
        let yield_to_scheduler = async move {
            self.runnable_count.fetch_add(1, SeqCst);
            let _runnable_guard = CounterGuard(&self.runnable_count);
            tokio::task::yield_now().await;
        };
        UpdateDeadline::YieldCustom(TICKS_PER_TIME_SLICE, Box::pin(yield_to_scheduler))
    }
}
