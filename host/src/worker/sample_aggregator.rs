//! Sums what attempts cost, for the `statistic` table and the metrics.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmill_queue::{Outcome, StatisticRow};

use crate::monitoring::{AttemptMetrics, Sample};

/// Counts by bucket.
#[derive(Default)]
struct Counts(Vec<u64>);

impl Counts {
    fn add(&mut self, bucket: usize, amount: u64) {
        if self.0.len() <= bucket {
            self.0.resize(bucket + 1, 0);
        }
        self.0[bucket] = self.0[bucket].saturating_add(amount);
    }

    fn observe(&mut self, value: u64) {
        self.add(((value.max(1) as f32).log2() * 4.0).ceil() as usize, 1);
    }

    fn into_rows(self, series: &'static str, key: &str) -> impl Iterator<Item = StatisticRow> {
        let nonzero = self.0.into_iter().enumerate().filter(|(_, amount)| *amount > 0);
        nonzero.map(move |(bucket, amount)| StatisticRow { series, key: key.into(), bucket, amount })
    }
}

#[derive(Default)]
struct Sums {
    outcomes: Vec<(Outcome, u64)>,
    pickup: Counts,
    /// Fuel and memory.
    by_kind: HashMap<Arc<str>, [Counts; 2]>,
    by_tenant: HashMap<Arc<str>, Counts>,
}

pub struct SampleAggregator {
    sums: Mutex<Sums>,
    metrics: Option<Arc<AttemptMetrics>>,
}

impl SampleAggregator {
    pub fn new(metrics: Option<Arc<AttemptMetrics>>) -> Self {
        Self { sums: Mutex::default(), metrics }
    }

    pub fn count_tenants(&self) -> usize {
        self.sums.lock().by_tenant.len()
    }

    pub fn add_samples(&self, samples: &[Sample]) {
        let sums = &mut *self.sums.lock();
        // Adjacent samples mostly share a partition and an outcome, which saves nearly all lookups.
        for run in samples.chunk_by(|a, b| Arc::ptr_eq(&a.partition, &b.partition) && a.outcome == b.outcome) {
            let (partition, outcome, count) = (&run[0].partition, run[0].outcome, run.len() as u64);
            match sums.outcomes.iter_mut().find(|(counted, _)| *counted == outcome) {
                Some((_, sum)) => *sum += count,
                None => sums.outcomes.push((outcome, count)),
            }
            let [fuel, memory] = sums.by_kind.entry(partition.kind.clone()).or_default();
            let tenant = sums.by_tenant.entry(partition.tenant.clone()).or_default();
            tenant.add(0, count);
            tenant.add(1, if outcome.is_charged() { count } else { 0 });
            for sample in run {
                sums.pickup.observe(sample.pickup_us);
                fuel.observe(sample.fuel);
                memory.observe(sample.memory_bytes);
                tenant.add(2, sample.fuel);
                tenant.add(3, sample.run_us);
            }
            self.metrics.iter().for_each(|metrics| metrics.observe_samples(run));
        }
    }

    pub fn take_rows(&self, includes_daily: bool) -> Vec<StatisticRow> {
        let sums = &mut *self.sums.lock();
        let outcome = |(outcome, amount): (Outcome, u64)| StatisticRow {
            series: "outcome",
            key: outcome.as_str().into(),
            bucket: 0,
            amount,
        };
        let mut rows: Vec<StatisticRow> = sums.outcomes.drain(..).map(outcome).collect();
        rows.extend(std::mem::take(&mut sums.pickup).into_rows("pickup", ""));
        if includes_daily {
            for (kind, [fuel, memory]) in sums.by_kind.drain() {
                rows.extend(fuel.into_rows("fuel", &kind).chain(memory.into_rows("memory", &kind)));
            }
            sums.by_tenant.drain().for_each(|(tenant, counts)| rows.extend(counts.into_rows("tenant", &tenant)));
        }
        rows
    }
}
