//! The delay before a job's next attempt: a pure function of its stored failure count.

use std::time::Duration;

/// Doubles from `initial_delay` up to `max_delay`. `jitter`, from 0 to 1, subtracts up to half, so that jobs that
/// failed together are not retried together.
pub fn compute_backoff(initial_delay: Duration, max_delay: Duration, failure_count: u32, jitter: f64) -> Duration {
    let doubled = initial_delay.as_secs_f64() * 2f64.powi(failure_count.saturating_sub(1).min(64) as i32);
    Duration::from_secs_f64(doubled.min(max_delay.as_secs_f64()) * (1.0 - jitter / 2.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn grows_to_the_cap_and_never_exceeds_it(
            initial_delay in 1..100_000u64,
            max_delay in 0..31_536_000u64,
            failure_count in prop_oneof![1..70u32, 1..u32::MAX],
            jitter in 0.0..1.0,
        ) {
            let (initial_delay, max_delay) = (Duration::from_millis(initial_delay), Duration::from_secs(max_delay));
            let (longest, delay) = (compute_backoff(initial_delay, max_delay, failure_count, 0.0), compute_backoff(initial_delay, max_delay, failure_count, jitter));
            prop_assert!(longest / 2 <= delay && delay <= longest && longest <= max_delay);
            prop_assert!(compute_backoff(initial_delay, max_delay, failure_count + 1, 0.0).abs_diff((longest * 2).min(max_delay)).as_micros() == 0);
        }
    }
}
