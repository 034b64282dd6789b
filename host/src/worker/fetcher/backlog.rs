//! The partitions that this host knows to have ready jobs, and how a claim is divided among them.
//!
//! Queues are served round-robin. Within a queue the highest priority goes first. Within a priority the
//! tenants are served round-robin, and within a tenant its kinds are.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use wasmill_queue::{Partition, PartitionHint, PartitionQuota};

use super::overflow::{Discovery, Overflow};
use super::round_robin::{NEW_MEMBER_TURNS, RoundRobin};
use crate::worker::capacity::Budget;

type Tenants = RoundRobin<Arc<str>, RoundRobin<Arc<str>, Cursor>>;

#[derive(Default)]
pub struct Backlog {
    queues: RoundRobin<Arc<str>, BTreeMap<Reverse<i32>, Tenants>>,
    last_plan_id: u64,
    pub overflow: Overflow,
}

struct Cursor {
    partition: Arc<Partition>,
    first_seq: i64,
    /// The most jobs that the partition is known to have. Only a claim below its quota proves it empty.
    max_job_count: usize,
    /// The plan that last included this partition, and the index of its quota there.
    planned: (u64, usize),
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    fn get_cursor(&mut self, partition: &Partition) -> Option<&mut Cursor> {
        self.queues
            .get_mut(&partition.queue)?
            .get_mut(&Reverse(partition.priority))?
            .get_mut(&partition.tenant)?
            .get_mut(&partition.kind)
    }

    pub fn add_partition(
        &mut self,
        PartitionHint { partition, first_seq, max_job_count }: PartitionHint,
        discovery: Discovery,
    ) {
        if self.get_cursor(&partition).is_none() && !self.overflow.try_add(&partition, discovery) {
            return;
        }
        let is_small = max_job_count < NEW_MEMBER_TURNS;
        let tenants = self
            .queues
            .get_or_insert(&partition.queue, is_small, BTreeMap::new)
            .entry(Reverse(partition.priority))
            .or_default();
        let create_cursor = || Cursor { partition: partition.clone(), first_seq, max_job_count: 0, planned: (0, 0) };
        let cursor = tenants.get_or_insert(&partition.tenant, is_small, RoundRobin::default).get_or_insert(
            &partition.kind,
            is_small,
            create_cursor,
        );
        cursor.first_seq = cursor.first_seq.min(first_seq);
        cursor.max_job_count = cursor.max_job_count.saturating_add(max_job_count);
    }

    pub fn plan_claim(&mut self, budget: &mut impl Budget) -> Vec<PartitionQuota> {
        self.last_plan_id += 1;
        let (plan_id, mut quotas) = (self.last_plan_id, Vec::new());
        let mut take_turn = |budget: &mut _, cursor: &mut Cursor| cursor.take_turn(plan_id, &mut quotas, budget);
        // A lower priority gets a turn only when no partition above it can use one.
        while !budget.is_exhausted()
            && self.queues.offer_turn(plan_id, |priorities| {
                priorities.values_mut().any(|tenants| {
                    tenants.offer_turn(plan_id, |kinds| {
                        kinds.offer_turn(plan_id, |partition| take_turn(budget, partition))
                    })
                })
            })
        {}
        quotas
    }

    /// Records the result of a quota: how many jobs were taken, and the seq of the last.
    pub fn advance_cursor(&mut self, quota: &PartitionQuota, taken_count: usize, last_seq: i64) {
        let partition = &quota.partition;
        let Some(priorities) = self.queues.get_mut(&partition.queue) else { return };
        let Some(tenants) = priorities.get_mut(&Reverse(partition.priority)) else { return };
        let Some(kinds) = tenants.get_mut(&partition.tenant) else { return };
        let Some(cursor) = kinds.get_mut(&partition.kind) else { return };
        // A small partition may finish first, since a page would not return to it for long.
        let has_had_turn = cursor.max_job_count >= NEW_MEMBER_TURNS && self.overflow.is_overflowing(partition);
        if taken_count == quota.job_count && !has_had_turn {
            let remaining_count = cursor.max_job_count.checked_sub(taken_count);
            (cursor.first_seq, cursor.max_job_count) = (last_seq + 1, remaining_count.unwrap_or(usize::MAX));
            // It had no more than this claim took, until another job arrived a moment ago.
            if remaining_count.is_none() {
                tenants.mark_as_new(&partition.tenant);
            }
            return;
        }
        kinds.remove(&partition.kind);
        self.overflow.remove(partition);
        if kinds.is_empty() {
            tenants.remove(&partition.tenant);
        }
        if tenants.is_empty() {
            priorities.remove(&Reverse(partition.priority));
        }
        if priorities.is_empty() {
            self.queues.remove(&partition.queue);
        }
    }
}

impl Cursor {
    fn take_turn(&mut self, plan_id: u64, quotas: &mut Vec<PartitionQuota>, budget: &mut impl Budget) -> bool {
        let index = (self.planned.0 == plan_id).then_some(self.planned.1);
        // Requesting one more job than there can be finds the partition's end without another claim.
        let requested_count = self.max_job_count.saturating_add(1) - index.map_or(0, |index| quotas[index].job_count);
        let count = if requested_count > 0 { budget.allocate(&self.partition, requested_count) } else { 0 };
        match index {
            _ if count == 0 => return false,
            Some(index) => quotas[index].job_count += count,
            None => {
                self.planned = (plan_id, quotas.len());
                quotas.push(PartitionQuota {
                    partition: self.partition.clone(),
                    first_seq: self.first_seq,
                    job_count: count,
                });
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Slots(usize);

    impl Budget for Slots {
        fn is_exhausted(&self) -> bool {
            self.0 == 0
        }

        fn allocate(&mut self, _: &Arc<Partition>, _: usize) -> usize {
            self.0 -= 1;
            1
        }
    }

    fn create_hint(queue: &str, priority: i32, tenant: &str, kind: &str, max_job_count: usize) -> PartitionHint {
        let partition = Partition { queue: queue.into(), kind: kind.into(), priority, tenant: tenant.into() };
        PartitionHint { partition: Arc::new(partition), first_seq: 1, max_job_count }
    }

    fn plan_by_name(backlog: &mut Backlog, slots: usize) -> BTreeMap<String, usize> {
        let name = |partition: &Partition| format!("{}/{}/{}", partition.queue, partition.tenant, partition.kind);
        backlog.plan_claim(&mut Slots(slots)).iter().map(|quota| (name(&quota.partition), quota.job_count)).collect()
    }

    #[test]
    fn a_tenant_with_many_kinds_gets_no_more_turns() {
        let mut backlog = Backlog::default();
        for (tenant, kind) in [("a", "x"), ("a", "y"), ("b", "x")] {
            backlog.add_partition(create_hint("q", 0, tenant, kind, usize::MAX), Discovery::Arrival);
        }
        let quotas = plan_by_name(&mut backlog, 400);
        for (partition, expected) in [("q/a/x", 100), ("q/a/y", 100), ("q/b/x", 200)] {
            assert!(quotas[partition].abs_diff(expected) <= 2, "{quotas:?}");
        }
    }

    #[test]
    fn priority_holds_within_a_queue_and_starves_no_other_queue() {
        let mut backlog = Backlog::default();
        backlog.add_partition(create_hint("q", 0, "", "low", usize::MAX), Discovery::Arrival);
        backlog.add_partition(create_hint("q", 9, "", "high", usize::MAX), Discovery::Arrival);
        backlog.add_partition(create_hint("r", 0, "", "other", usize::MAX), Discovery::Arrival);
        assert_eq!(plan_by_name(&mut backlog, 10).into_keys().collect::<Vec<_>>(), ["q//high", "r//other"]);
    }

    #[test]
    fn a_new_tenant_does_not_wait_for_a_round_of_ten_thousand() {
        let mut backlog = Backlog::default();
        (0..10_000).for_each(|tenant| {
            backlog.add_partition(create_hint("q", 0, &tenant.to_string(), "x", usize::MAX), Discovery::Arrival)
        });
        plan_by_name(&mut backlog, 20_000);
        backlog.add_partition(create_hint("q", 0, "new", "x", 1), Discovery::Arrival);
        assert!(plan_by_name(&mut backlog, 2).contains_key("q/new/x"));
    }

    #[test]
    fn a_sparse_tenant_stays_ahead_of_ten_thousand_that_have_just_arrived() {
        let mut backlog = Backlog::default();
        (0..10_000).for_each(|tenant| {
            backlog.add_partition(create_hint("q", 0, &tenant.to_string(), "x", usize::MAX), Discovery::Arrival)
        });
        for taken_count in [3, 4, 3] {
            backlog.add_partition(create_hint("q", 0, "new", "x", 3), Discovery::Arrival);
            let quota = backlog
                .plan_claim(&mut Slots(200))
                .into_iter()
                .find(|quota| &*quota.partition.tenant == "new")
                .unwrap();
            assert!(quota.job_count >= 4);
            backlog.advance_cursor(&quota, taken_count, 1);
        }
    }

    #[test]
    fn a_blocked_partition_is_offered_one_turn_per_plan() {
        struct CountingBudget(Slots, usize);
        impl Budget for CountingBudget {
            fn is_exhausted(&self) -> bool {
                self.0.is_exhausted()
            }

            fn allocate(&mut self, partition: &Arc<Partition>, requested_count: usize) -> usize {
                self.1 += 1;
                if &*partition.kind == "blocked" { 0 } else { self.0.allocate(partition, requested_count) }
            }
        }
        let mut backlog = Backlog::default();
        (0..1000).for_each(|tenant| {
            backlog.add_partition(create_hint("q", 0, &tenant.to_string(), "blocked", usize::MAX), Discovery::Arrival)
        });
        backlog.add_partition(create_hint("q", 0, "", "free", usize::MAX), Discovery::Arrival);
        for _ in 0..2 {
            let mut budget = CountingBudget(Slots(100), 0);
            assert_eq!((backlog.plan_claim(&mut budget)[0].job_count, budget.1), (100, 1100));
        }
    }

    #[test]
    fn only_a_claim_below_its_quota_removes_a_partition() {
        let mut backlog = Backlog::default();
        backlog.add_partition(create_hint("q", 0, "", "x", 1), Discovery::Arrival);
        let quota = backlog.plan_claim(&mut Slots(1)).remove(0);
        backlog.advance_cursor(&quota, 1, 7);
        let quota = backlog.plan_claim(&mut Slots(9)).remove(0);
        assert_eq!((quota.first_seq, quota.job_count), (8, 1));
        backlog.advance_cursor(&quota, 0, 0);
        assert!(backlog.is_empty());
    }
}
