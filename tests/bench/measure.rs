//! Medians, percentiles and report lines.

use std::time::Instant;

use crate::support::read_env_number;

pub const SERVER_SETTINGS: [&str; 2] = ["shared_buffers=1GB", "max_wal_size=8GB"];

pub fn get_round_count() -> usize {
    read_env_number("BENCH_ROUNDS", 3)
}

pub fn measure_seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started_at = Instant::now();
    work();
    started_at.elapsed().as_secs_f64()
}

pub fn compute_percentile(samples: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut sorted: Vec<f64> = samples.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() * percent / 100]
}

/// The median of each metric, for each contender. A round runs every contender once, so that a
/// temporary slowdown of the machine affects all equally.
pub fn measure_medians<T, const N: usize>(contenders: &[T], mut measure: impl FnMut(&T) -> [f64; N]) -> Vec<[f64; N]> {
    let rounds: Vec<Vec<_>> = (0..get_round_count()).map(|_| contenders.iter().map(&mut measure).collect()).collect();
    let get_median =
        |index: usize, metric: usize| compute_percentile(rounds.iter().map(|round| round[index][metric]), 50);
    (0..contenders.len()).map(|index| std::array::from_fn(|metric| get_median(index, metric))).collect()
}

pub fn measure_median(mut measure: impl FnMut() -> f64) -> f64 {
    measure_medians(&[()], |()| [measure()])[0][0]
}

pub fn print_metric(label: &str, metric: f64, unit: &str) {
    let digits = if metric < 100.0 { 2 } else { 0 };
    println!("{label:<62} {metric:>10.digits$} {unit}");
}

/// Reports each rate, and its ratio to the first.
pub fn print_relative_metrics(rates: impl IntoIterator<Item = (impl AsRef<str>, f64)>, unit: &str) {
    let mut first = None;
    for (name, rate) in rates {
        print_metric(name.as_ref(), rate, &format!("{unit} ({:.2} times)", rate / *first.get_or_insert(rate)));
    }
}
