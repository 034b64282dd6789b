//! Claims jobs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::maintenance::DueMaintenance;
use super::partitions::{Partition, PartitionHint};
use crate::connection::call::Call;
use crate::connection::clock::Clock;
use crate::connection::pool::{Database, decode_json};
use crate::connection::wire::Row;
use crate::error::{Error, Result};

/// How many jobs to request from one partition.
#[derive(Debug)]
pub struct PartitionQuota {
    pub partition: Arc<Partition>,
    pub first_seq: i64,
    pub job_count: usize,
}

/// Identifies the transactions whose partitions a host has already discovered.
#[derive(Clone, Debug, Deserialize)]
pub struct Snapshot(String);

pub struct ClaimRequest<'a> {
    pub host_id: i64,
    pub lease_id: i64,
    pub lease_duration: Duration,
    pub since: Option<&'a Snapshot>,
    pub quotas: &'a [PartitionQuota],
    /// With no quotas: how many jobs to take if exactly one partition has been added.
    pub speculative_limit: usize,
    pub checks_maintenance: bool,
}

pub struct Claim {
    pub snapshot: Snapshot,
    /// Some transaction was still open, and may commit jobs without notifying.
    pub has_open_writers: bool,
    pub added_partitions: Vec<PartitionHint>,
    /// More partitions were added than one response lists.
    pub has_unlisted_partitions: bool,
    /// One for each quota that had ready jobs. A speculative claim has index 0, for `added_partitions[0]`.
    pub partition_claims: Vec<PartitionClaim>,
    pub due_maintenance: Option<DueMaintenance>,
    pub paused_queues: Vec<String>,
    /// How long until `MaintenanceTask::Admit` has work.
    pub admission_delay: Duration,
}

pub struct PartitionClaim {
    pub quota_index: usize,
    /// Includes the jobs that were not leased, such as cancelled ones.
    pub taken_count: usize,
    pub last_seq: i64,
    pub jobs: Vec<ClaimedJob>,
}

#[derive(Debug)]
pub struct ClaimedJob {
    pub id: i64,
    /// Absent when large; `Database::load_args` returns them.
    pub args: Option<String>,
    pub options: Option<Box<JobOptions>>,
    pub history: History,
    /// When it became ready, in microseconds since the Unix epoch.
    pub ready_us: i64,
    /// Part of the idempotency key, except for jobs from schema 1.
    pub key_time_us: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
pub struct JobOptions {
    pub max_attempts: Option<u32>,
    pub fuel: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub timeout_ms: Option<u64>,
    pub meta: Option<String>,
    pub original_id: Option<i64>,
    pub depth: Option<u32>,
    pub has_parents: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct History {
    pub attempt_count: u32,
    /// The attempts that count towards `max_attempts`.
    pub failure_count: u32,
    pub was_lost: bool,
}

#[derive(Deserialize)]
struct Summary {
    snapshot: Snapshot,
    has_open_writers: bool,
    added_partitions: Option<Vec<PartitionHint>>,
    has_unlisted_partitions: bool,
    paused_queues: Vec<String>,
    next_admission_ms: u64,
    due_maintenance: Option<DueMaintenance>,
    options: Option<HashMap<i64, Box<JobOptions>>>,
    partition_claims: Option<Vec<(usize, usize, i64)>>,
    histories: Option<HashMap<i64, History>>,
    clock_us: i64,
}

impl Database {
    pub async fn claim_jobs(&self, request: ClaimRequest<'_>, clock: &Clock) -> Result<Claim> {
        let quotas = || request.quotas.iter();
        let call = Call::new("claim_jobs")
            .arg(request.host_id)
            .arg(request.lease_id)
            .arg(request.lease_duration.as_millis())
            .arg(request.since.map(|snapshot| &snapshot.0))
            .arg(request.speculative_limit)
            .arg(request.checks_maintenance)
            .array(quotas().map(|quota| &*quota.partition.queue))
            .array(quotas().map(|quota| &*quota.partition.kind))
            .array(quotas().map(|quota| quota.partition.priority))
            .array(quotas().map(|quota| &*quota.partition.tenant))
            .array(quotas().map(|quota| quota.first_seq))
            .array(quotas().map(|quota| quota.job_count));
        let sent_at = Instant::now();
        let rows = self.fetch_rows(call).await?;
        let received_at = Instant::now();

        let row = rows.first().ok_or_else(|| Error::Decode("the claim has no summary row".into()))?;
        let summary: Summary = decode_json(row, 0)?;
        clock.observe(summary.clock_us, sent_at, received_at);

        // The taken jobs come in the order to run them. Not all of them were leased.
        let mut taken = parse_integers(row, 1)?.into_iter().zip(parse_integers(row, 2)?);
        let leased = decode_leased_jobs(&rows)?;
        let (histories, mut options) = (summary.histories.unwrap_or_default(), summary.options.unwrap_or_default());
        let mut build_job = |(id, ready_us): (i64, i64)| {
            let ((_, key_time_us), args) = leased[leased.binary_search_by_key(&id, |((id, _), _)| *id).ok()?];
            Some(ClaimedJob {
                id,
                args: (!args.is_empty()).then(|| args.into()),
                options: options.get_mut(&id).map(std::mem::take),
                history: histories.get(&id).copied().unwrap_or_default(),
                ready_us,
                key_time_us: (key_time_us != 0).then_some(key_time_us),
            })
        };
        let partition_claims =
            summary.partition_claims.into_iter().flatten().map(|(quota_index, taken_count, last_seq)| {
                let jobs = taken.by_ref().take(taken_count).filter_map(&mut build_job).collect();
                PartitionClaim { quota_index, taken_count, last_seq, jobs }
            });
        Ok(Claim {
            snapshot: summary.snapshot,
            has_open_writers: summary.has_open_writers,
            added_partitions: summary.added_partitions.unwrap_or_default(),
            has_unlisted_partitions: summary.has_unlisted_partitions,
            partition_claims: partition_claims.collect(),
            paused_queues: summary.paused_queues,
            admission_delay: Duration::from_millis(summary.next_admission_ms),
            due_maintenance: summary.due_maintenance,
        })
    }

    pub async fn load_args(&self, job_ids: &[i64]) -> Result<HashMap<i64, String>> {
        let rows = self.fetch_rows(Call::new("load_args").array(job_ids).with_timeout(Duration::from_secs(60))).await?;
        rows.iter().map(|row| Ok((row.parse_column(0)?, row.parse_column(1)?))).collect()
    }
}

/// A job's id and key time, and its args, which are empty if they were too large to include.
type LeasedJob<'a> = ((i64, i64), &'a str);

/// In id order.
fn decode_leased_jobs(rows: &[Row]) -> Result<Vec<LeasedJob<'_>>> {
    let mut leased = Vec::new();
    for row in rows {
        let (ids, args) = (parse_integers(row, 3)?, split_lines(row, 5)?.collect::<Vec<_>>());
        if ids.len() != args.len() {
            return Err(Error::Decode("a job's args contain a line break, which `enqueue` never stores".into()));
        }
        leased.extend(ids.into_iter().zip(parse_integers(row, 4)?).zip(args));
    }
    leased.sort_by_key(|((id, _), _)| *id);
    Ok(leased)
}

fn split_lines(row: &Row, column: usize) -> Result<impl Iterator<Item = &str>> {
    Ok(row.get_nullable_text(column)?.into_iter().flat_map(|list| list.split('\n')))
}

fn parse_integers(row: &Row, column: usize) -> Result<Vec<i64>> {
    split_lines(row, column)?
        .map(|line| line.parse().map_err(|_| Error::Decode(format!("{line:?} is not an integer"))))
        .collect()
}
