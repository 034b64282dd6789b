//! The benchmark's trivial job. Like the peers' handlers, it decodes `{"n": …}`. It also returns a result.

use wasmill_sdk::{Job, Result, handler};

#[derive(serde::Deserialize)]
struct Args {
    n: u64,
}

#[handler]
fn noop(job: Job<Args>) -> Result<u64> {
    Ok(job.args.n)
}
