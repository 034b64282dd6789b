//! A producer, a host and pruning together, for ten minutes.

use std::time::Instant;

use crate::drain::{self, preload_jobs};
use crate::measure::{measure_medians, print_metric, print_relative_metrics};
use crate::peers::{Peer, list_selected_peers};
use crate::support::{Postgres, read_env_number, sleep_ms};

fn measure_wasmill_rate(postgres: &Postgres, total_seconds: u64) -> f64 {
    let project = drain::create_project(postgres);
    let (sql, host) = (&project.sql, project.start_host(""));
    sql.fetch_rows("select wasmill.set_retention('succeeded', '30 s')");
    // One partition runs in order, so the newest attempt's id counts the jobs that are done.
    let done = || sql.fetch_int("select coalesce(max(job_id), 0) from wasmill.attempt");
    let (started_at, mut added) = (Instant::now(), 0);
    for interval_index in 1..=10 {
        let (done_before, interval_started_at) = (done(), Instant::now());
        while started_at.elapsed().as_secs() < total_seconds * interval_index / 10 {
            if added > done() + 100_000 {
                sleep_ms(5);
            } else {
                preload_jobs(sql, 5000);
                added += 5000;
            }
        }
        let size = sql.fetch_int("select pg_database_size(current_database()) >> 20");
        let state = format!(
            "by {:.0?}: host {:.0} MiB, database {size} MiB",
            started_at.elapsed(),
            host.get_memory_mib("VmRSS")
        );
        print_metric(&state, (done() - done_before) as f64 / interval_started_at.elapsed().as_secs_f64(), "jobs/s");
    }
    let rate = done() as f64 / started_at.elapsed().as_secs_f64();
    assert_eq!(sql.fetch_int("select max(id) from wasmill.job"), added, "ids have gaps, so they do not count jobs");
    print_metric(&format!("wasmill, for {total_seconds} s"), rate, "jobs/s");
    rate
}

/// A short trial is too noisy to pick one peer, so it picks two, and the first round decides between them.
pub fn compare_with_fastest_peer(postgres: &Postgres) {
    let seconds = read_env_number("BENCH_SECONDS", 600);
    let rank = |peers: &mut Vec<&Peer>, seconds: usize, kept: usize| {
        let run = |peer: &Peer| peer.run(postgres, "sustain", [seconds, peer.drain_slots, 0], ["jobs_per_s"])[0];
        let mut rates: Vec<(&Peer, f64)> = peers.iter().map(|peer| (*peer, run(peer))).collect();
        rates.iter().for_each(|(peer, rate)| print_metric(&format!("{}, for {seconds} s", peer.name), *rate, "jobs/s"));
        rates.sort_by(|a, b| b.1.total_cmp(&a.1));
        *peers = rates.iter().take(kept).map(|(peer, _)| *peer).collect();
        rates[0].1
    };
    let mut peers: Vec<&Peer> = list_selected_peers();
    if peers.is_empty() {
        measure_wasmill_rate(postgres, seconds as u64);
        return;
    }
    rank(&mut peers, seconds / 40, 2);
    let [wasmill_rate, peer_rate] =
        measure_medians(&[()], |()| [measure_wasmill_rate(postgres, seconds as u64), rank(&mut peers, seconds, 1)])[0];
    print_relative_metrics([(peers[0].name, peer_rate), ("wasmill", wasmill_rate)], "jobs/s");
}
