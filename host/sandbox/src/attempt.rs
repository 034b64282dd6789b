//! Runs one attempt, from instantiation to its report.

use std::time::Instant;

use wasmtime::Store;

use crate::backend::JobContext;
use crate::bindings::exports::wasmill::job::handler::Stop;
use crate::capabilities::children::Child;
use crate::exit::{ExitClassifier, ExitReason, Limit};
use crate::guest::code::LinkedCode;
use crate::guest::state::Guest;
use crate::instance_cache::Instance;
use crate::limits::{Limits, MAX_JSON_BYTES};
use crate::memory::MemoryMeter;
use crate::plugin::Plugin;
use crate::preempt::TICKS_PER_TIME_SLICE;

/// Above this fraction of the memory budget, idle instances are evicted to free memory for running ones.
const MAX_PRESSURE_FOR_REUSE: f64 = 0.5;

#[derive(Debug)]
pub struct AttemptReport<Reason> {
    pub exit_reason: ExitReason<Reason>,
    /// Empty unless the attempt succeeded.
    pub children: Vec<Child>,
    pub logs: Option<String>,
    pub fuel: u64,
    pub memory_bytes: u64,
    pub started_at: Instant,
    pub finished_at: Instant,
}

enum CallResult<Reason> {
    Returned(Result<String, Stop>),
    Trapped(wasmtime::Error),
    Interrupted(Reason),
    TimedOut,
}

impl Plugin {
    /// Stops the guest when `interrupt` completes.
    ///
    /// `interrupt` and the timeout are first polled when the guest waits for I/O or is preempted, so a short job
    /// registers no timer.
    pub async fn run_attempt<Reason>(
        &self,
        job: JobContext,
        args: &str,
        interrupt: impl Future<Output = Reason>,
    ) -> AttemptReport<Reason> {
        let started_at = Instant::now();
        let limits = self.limits.apply_overrides(job.limit_overrides);
        let deadline = started_at + limits.timeout;
        let _preemption_guard = self.process.preemption.register_attempt();
        let mut instance = self.acquire_instance(job, limits, deadline);

        let call_result = tokio::select! {
            biased;
            result = self.call_handler(&mut instance, args) => {
                result.map_or_else(CallResult::Trapped, CallResult::Returned)
            }
            reason = interrupt => CallResult::Interrupted(reason),
            () = async { tokio::time::sleep_until(deadline.into()).await } => CallResult::TimedOut,
        };

        let has_returned = matches!(call_result, CallResult::Returned(_));
        let fuel = limits.fuel - instance.store.get_fuel().unwrap_or(0);
        let guest = instance.store.data_mut();
        let logs = guest.context.log.take_text(&guest.context.redactor);
        let exit_reason = self.classify_exit(call_result, guest, limits, logs.as_deref());
        let (memory_bytes, finished_at) = (guest.meter.used_bytes, Instant::now());

        let has_succeeded = matches!(exit_reason, ExitReason::Succeeded(_));
        let children = if has_succeeded { std::mem::take(&mut guest.capabilities.children.jobs) } else { Vec::new() };
        let is_reusable = match self.state.grants.reuse {
            true => has_succeeded && guest.prepare_for_reuse(),
            false => has_returned && self.restore_instance(&mut instance, finished_at),
        };
        if is_reusable {
            self.process.instance_cache.insert_instance(instance, finished_at);
        }
        if self.process.budget.get_pressure() > MAX_PRESSURE_FOR_REUSE {
            self.process.instance_cache.evict_all();
        }
        AttemptReport { exit_reason, children, logs, fuel, memory_bytes, started_at, finished_at }
    }

    /// Makes a script's instance equal to a new one, with nothing left of its job. Returns false if it cannot.
    fn restore_instance(&self, instance: &mut Instance, now: Instant) -> bool {
        let LinkedCode::Script(script) = &self.code else { return false };
        instance.restored_bytes = instance.store.data().meter.used_bytes;
        instance.thread_id = Some(std::thread::current().id());
        instance.store.data_mut().replace_with(self.create_guest(JobContext::default(), self.limits, now));
        script.restore_snapshot(&mut instance.store)
    }

    fn create_guest(&self, job: JobContext, limits: Limits, deadline: Instant) -> Guest {
        let meter = MemoryMeter::new(self.process.budget.clone(), job.tenant_memory.clone(), limits.memory);
        Guest::new(self.state.clone(), meter, job, deadline)
    }

    /// Returns a restored instance if there is one, and otherwise a store that is not yet instantiated.
    fn create_fresh_instance(&self, mut guest: Guest) -> Instance {
        // With `reuse`, the cache has instances that are not restored.
        if matches!(self.code, LinkedCode::Script(_))
            && !self.state.grants.reuse
            && let Some(mut instance) = self.process.instance_cache.take_restored_instance(&self.state)
            && guest.meter.adopt_memory(instance.restored_bytes)
        {
            instance.store.data_mut().replace_with(guest);
            return instance;
        }
        let mut store = Store::new(&self.engine, guest);
        store.limiter(|guest| &mut guest.meter);
        store.set_hostcall_fuel(MAX_JSON_BYTES);
        let preemption = self.process.preemption.clone();
        store.epoch_deadline_callback(move |_| Ok(preemption.clone().end_time_slice()));
        Instance { store, exports: None, restored_bytes: 0, thread_id: None }
    }

    /// Returns a used instance if the plugin allows reuse and one matches, and otherwise a fresh one.
    fn acquire_instance(&self, job: JobContext, limits: Limits, deadline: Instant) -> Instance {
        let memory_limit = limits.memory.as_u64();
        let take_cached =
            || self.process.instance_cache.take_instance(&self.state, job.tenant.as_deref(), memory_limit);
        let mut instance = match self.state.grants.reuse.then(take_cached).flatten() {
            Some(mut instance) => {
                let guest = instance.store.data_mut();
                (guest.context.job, guest.context.deadline, guest.meter.limit_bytes) = (job, deadline, memory_limit);
                instance
            }
            None => self.create_fresh_instance(self.create_guest(job, limits, deadline)),
        };
        instance.store.set_fuel(limits.fuel).expect("the engine meters fuel");
        instance.store.set_epoch_deadline(TICKS_PER_TIME_SLICE);
        instance
    }

    async fn call_handler(
        &self,
        Instance { store, exports, .. }: &mut Instance,
        args: &str,
    ) -> wasmtime::Result<Result<String, Stop>> {
        let exports = match exports {
            Some(exports) => exports,
            None => exports.insert(self.code.instantiate(store).await?),
        };
        exports.call_handler(store, args).await
    }

    fn classify_exit<Reason>(
        &self,
        call_result: CallResult<Reason>,
        guest: &Guest,
        job_limits: Limits,
        logs: Option<&str>,
    ) -> ExitReason<Reason> {
        let redactor = &guest.context.redactor;
        let classifier =
            ExitClassifier { kind: &self.state.kind, plugin_limits: self.limits, job_limits, logs, redactor };
        let mut exit_reason = match call_result {
            CallResult::Returned(value) => classifier.classify_return(value),
            CallResult::Trapped(error) => classifier.classify_trap(&error, guest.meter.allocation_error),
            CallResult::Interrupted(reason) => ExitReason::Interrupted(reason),
            CallResult::TimedOut => classifier.describe_exceeded_limit(Limit::Time),
        };

        // WASI gives the guest only an error code, so a failure's message is extended with the host's own errors.
        if let Some(message) = exit_reason.get_failure_message() {
            if let Some(http_error) = guest.capabilities.http.as_ref().and_then(|http| http.session.take_last_error()) {
                let http_error = classifier.sanitize_message(http_error);
                if self.state.grants.http.is_none() {
                    return ExitReason::MissingGrant(http_error);
                }
                message.extend(["\n", &http_error]);
            }
            if let Some(file_error) = &guest.capabilities.file_errors.last_message {
                message.extend(["\n", file_error]);
            }
        }
        exit_reason
    }
}
