//! Claims jobs. Every trigger leads to the same call, and a claim without quotas is a poll.

mod backlog;
mod dispatcher;
mod leader_election;
mod overflow;
mod partition_filter;
mod partition_scan;
mod poll_schedule;
mod round_robin;
mod throttle;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use backlog::Backlog;
pub use dispatcher::Dispatcher;
use leader_election::Announcement;
use overflow::Discovery;
use partition_filter::PartitionFilter;
use partition_scan::PartitionScanner;
use poll_schedule::PollSchedule;
use throttle::FetchThrottle;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use wasmill_queue::{
    ClaimRequest, Database, Error, Notification, PartitionHint, PartitionQuota, PartitionScan, Snapshot,
};

use super::capacity::{Budget, Capacity};
use super::host_group::get_host_group;
use super::messages::FetchTrigger;
use super::retry::Retry;
use crate::config::HostConfig;
use crate::logging::LogEvent;
use crate::monitoring::Readiness;
use crate::plugins::RegistrySnapshot;

/// After a longer pause, or a hint, the host polls before it claims, because a higher priority or another
/// tenant may have arrived.
const MAX_BACKLOG_AGE: Duration = Duration::from_millis(10);
/// Cores and memory become free without a notification.
const CAPACITY_RECHECK_INTERVAL: Duration = Duration::from_millis(50);
/// A claim that reports more new partitions than this has met a bulk enqueue.
const MAX_ARRIVALS: usize = 1000;

pub struct FetcherInputs {
    pub triggers: mpsc::UnboundedReceiver<FetchTrigger>,
    pub registry: watch::Receiver<RegistrySnapshot>,
    pub group_size: watch::Receiver<u32>,
    pub stop: CancellationToken,
}

pub struct Fetcher {
    host_id: i64,
    database: Database,
    inputs: FetcherInputs,
    dispatcher: Dispatcher,
    capacity: Arc<Capacity>,
    readiness: Arc<Readiness>,
    retry: Retry,
    filter: PartitionFilter,
    host_group: String,
    backlog: Backlog,
    scanner: PartitionScanner,
    schedule: PollSchedule,
    throttle: FetchThrottle,
    snapshot: Option<Snapshot>,
    last_claim_at: Instant,
    /// The last claim had no quotas although there was a backlog.
    was_refresh_poll: bool,
}

impl Fetcher {
    pub fn new(
        host_id: i64,
        config: &HostConfig,
        database: Database,
        inputs: FetcherInputs,
        dispatcher: Dispatcher,
        capacity: Arc<Capacity>,
        readiness: Arc<Readiness>,
    ) -> Self {
        let now = Instant::now();
        Self {
            retry: Retry::new("claim jobs", readiness.failures.clone()),
            filter: PartitionFilter::new(config.queues.clone()),
            host_group: String::new(),
            backlog: Backlog::default(),
            scanner: PartitionScanner::new(database.clone(), readiness.failures.clone(), config.fallback_interval),
            schedule: PollSchedule::new(config.poll_interval, now),
            throttle: FetchThrottle::new(now),
            snapshot: None,
            last_claim_at: now,
            was_refresh_poll: false,
            host_id,
            database,
            inputs,
            dispatcher,
            capacity,
            readiness,
        }
    }

    pub async fn run(mut self) {
        self.update_plugins();
        while !self.inputs.stop.is_cancelled() {
            while let Ok(trigger) = self.inputs.triggers.try_recv() {
                self.handle_trigger(trigger);
            }
            while let Some((scan, discovery)) = self.scanner.try_receive_scan() {
                self.add_scanned_partitions(scan, discovery);
            }
            if self.inputs.registry.has_changed().unwrap_or(false) {
                self.update_plugins();
            }
            let Some(idle_until) = self.claim_if_due().await else { continue };
            tokio::select! {
                Some(trigger) = self.inputs.triggers.recv() => self.handle_trigger(trigger),
                Some((scan, discovery)) = self.scanner.receive_scan() => self.add_scanned_partitions(scan, discovery),
                Ok(()) = self.inputs.registry.changed() => self.update_plugins(),
                () = self.capacity.wait_until_freed() => {}
                () = self.inputs.stop.cancelled() => {}
                () = tokio::time::sleep_until(idle_until.into()) => {}
            }
        }
        if !self.schedule.is_follower() {
            let _ = self.database.send_notification(&Notification::Resigned { host_group: self.host_group }).await;
        }
    }

    fn handle_trigger(&mut self, trigger: FetchTrigger) {
        let now = Instant::now();
        self.schedule.election.group_size = *self.inputs.group_size.borrow();
        match trigger {
            FetchTrigger::Notification(notification) => match notification {
                Notification::JobsAdded(queue)
                    if queue.as_ref().is_none_or(|queue| self.filter.serves_queue(queue)) =>
                {
                    self.schedule.record_jobs_added(now, !self.backlog.is_empty());
                }
                Notification::Leading { host_group, host_id } if host_group == self.host_group => {
                    self.schedule.record_leading(now, host_id == self.host_id);
                }
                Notification::Resigned { host_group } if host_group == self.host_group => {
                    self.schedule.record_resignation(now)
                }
                _ => {}
            },
            FetchTrigger::ListenerChanged(is_listening) => {
                self.schedule.set_listening(now, is_listening);
                self.scanner.request_full_scan();
            }
            // Otherwise every host that ever had a timer would keep setting the next one.
            FetchTrigger::MaintenanceIdle if self.schedule.is_follower() => {}
            FetchTrigger::MaintenanceIdle => self.schedule.request_poll(now),
            FetchTrigger::JobsBecameReady => {
                self.throttle = FetchThrottle::new(now);
                self.schedule.request_poll(now);
            }
        }
    }

    fn update_plugins(&mut self) {
        let registry = self.inputs.registry.borrow_and_update();
        self.filter.plugins.update_versions(&registry);
        let host_group = get_host_group(&self.filter.queues, &registry);
        if host_group != self.host_group {
            (self.host_group, self.backlog) = (host_group, Backlog::default());
            self.scanner.request_full_scan();
            self.schedule.reset_leader(Instant::now());
        }
    }

    fn add_partitions(&mut self, hints: impl IntoIterator<Item = PartitionHint>, discovery: Discovery) {
        for hint in hints.into_iter().filter(|hint| self.filter.can_claim(&hint.partition.queue, &hint.partition.kind))
        {
            self.backlog.add_partition(hint, discovery);
        }
    }

    fn add_scanned_partitions(&mut self, scan: PartitionScan, discovery: Discovery) {
        self.add_partitions(scan.partitions, discovery);
        for cursor in
            scan.truncated.into_iter().filter(|cursor| self.filter.can_claim(&cursor.group.queue, &cursor.group.kind))
        {
            self.backlog.overflow.add_cursor(cursor, discovery);
        }
    }

    /// Makes one claim if there is a reason to. Otherwise it returns the time to check again.
    async fn claim_if_due(&mut self) -> Option<Instant> {
        let now = Instant::now();
        if self.snapshot.is_some() {
            self.scanner.start_full_scan_if_due(now, self.schedule.is_follower());
        }
        self.scanner.start_page_scan_if_needed(&mut self.backlog.overflow);
        if let Some(claim_at) = self.throttle.get_next_claim_time(now) {
            return Some(claim_at);
        }
        let mut budget = self.capacity.create_budget(&self.filter.plugins);
        let (has_capacity, has_backlog) = (!budget.is_exhausted(), !self.backlog.is_empty());
        let speculative_limit = if has_backlog { 0 } else { budget.get_speculative_limit() };
        let is_stale = now - self.last_claim_at > MAX_BACKLOG_AGE || !self.was_refresh_poll && self.schedule.has_hint();
        let needs_refresh = has_capacity && has_backlog && self.schedule.may_have_new_jobs() && is_stale;
        self.was_refresh_poll = needs_refresh;
        let quotas = if needs_refresh { Vec::new() } else { self.backlog.plan_claim(&mut budget) };
        self.send_announcement(now, has_backlog || !has_capacity || self.capacity.count_stalled_guests() > 0);

        let poll_at = self.schedule.get_next_poll_time(has_capacity);
        if quotas.is_empty() && !needs_refresh && now < poll_at {
            let recheck_at = (has_backlog || !has_capacity).then_some(now + CAPACITY_RECHECK_INTERVAL);
            let scan_at = self.scanner.get_fallback_time().filter(|scan_at| *scan_at > now);
            return [self.schedule.get_announcement_time(), recheck_at, scan_at, Some(poll_at)]
                .into_iter()
                .flatten()
                .min();
        }
        let result = self.claim_jobs(quotas, speculative_limit).await;
        self.readiness.is_database_unreachable.store(result.as_ref().is_err_and(Error::is_unreachable), Relaxed);
        if let Err(error) = result {
            // A claim that rolled back had locked its entries, and other hosts' cursors have skipped them.
            self.scanner.request_full_scan();
            self.schedule.request_poll(now);
            self.retry.wait_after_failure(&error).await;
        }
        None
    }

    async fn claim_jobs(
        &mut self,
        mut quotas: Vec<PartitionQuota>,
        speculative_limit: usize,
    ) -> wasmill_queue::Result<()> {
        let (sent_at, lease_id) = (Instant::now(), fastrand::i64(1..));
        let (is_periodic, had_backlog) = (self.schedule.is_periodic_poll_due(sent_at), !self.backlog.is_empty());
        let request = ClaimRequest {
            host_id: self.host_id,
            lease_id,
            lease_duration: self.dispatcher.get_lease_duration(),
            since: self.snapshot.as_ref(),
            quotas: &quotas,
            speculative_limit,
            checks_maintenance: is_periodic,
        };
        let claim = self.database.claim_jobs(request, self.dispatcher.get_clock()).await?;
        let (had_failures, has_resumed_queue) =
            (self.retry.record_success(), self.filter.set_paused_queues(claim.paused_queues));
        if had_failures || has_resumed_queue || claim.has_unlisted_partitions {
            self.scanner.request_full_scan();
        }

        let (mut added, claims) = (claim.added_partitions, claim.partition_claims);
        if quotas.is_empty() && !claims.is_empty() {
            let PartitionHint { partition, first_seq, .. } = &added[0];
            quotas.push(PartitionQuota {
                partition: partition.clone(),
                first_seq: *first_seq,
                job_count: speculative_limit,
            });
            self.add_partitions(added.drain(..), Discovery::Arrival);
        }
        let mut results = vec![(0, 0); quotas.len()];
        claims.iter().for_each(|claim| results[claim.quota_index] = (claim.taken_count, claim.last_seq));
        let job_count: usize = claims.iter().map(|claim| claim.jobs.len()).sum();
        tracing::debug!(event = ?LogEvent::ClaimFinished, job_count, "claimed jobs");
        if !claims.is_empty() {
            self.dispatcher.dispatch_jobs(lease_id, sent_at, claims, &quotas, &self.filter.plugins);
        }
        self.dispatcher.request_maintenance(claim.admission_delay, claim.due_maintenance);

        let is_exhaustive = quotas.iter().zip(&results).all(|(quota, (taken_count, _))| *taken_count < quota.job_count);
        if claim.has_open_writers && is_exhaustive && !self.was_refresh_poll {
            self.throttle.record_exhaustive_claim(sent_at);
        }
        for (quota, (taken_count, last_seq)) in quotas.iter().zip(results) {
            self.backlog.advance_cursor(quota, taken_count, last_seq);
        }
        let discovery = if added.len() <= MAX_ARRIVALS { Discovery::Arrival } else { Discovery::Bulk };
        self.add_partitions(added, discovery);
        (self.snapshot, self.last_claim_at) = (Some(claim.snapshot), Instant::now());
        self.schedule.record_poll(self.last_claim_at, is_periodic, claim.has_open_writers, had_backlog);
        Ok(())
    }

    fn send_announcement(&mut self, now: Instant, is_busy: bool) {
        let Some(announcement) = self.schedule.take_announcement(now, is_busy) else { return };
        let (database, host_group) = (self.database.clone(), self.host_group.clone());
        let notification = match announcement {
            Announcement::Leading => Notification::Leading { host_group, host_id: self.host_id },
            Announcement::Resigned => Notification::Resigned { host_group },
        };
        // It is only a hint, so no claim waits for it.
        tokio::spawn(async move { database.send_notification(&notification).await });
    }
}
