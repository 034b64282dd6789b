//! What enqueueing costs the application.

use std::path::Path;
use std::process::Command;

use crate::drain;
use crate::measure::{SERVER_SETTINGS, compute_percentile, measure_medians, print_relative_metrics};
use crate::peers::{Contender, list_contenders, print_comparison};
use crate::support::{POSTGRES_BIN_DIRECTORY, Postgres};

const SECONDS: usize = 5;

/// The delay simulates a disk whose flush takes a millisecond.
fn start_slow_disk_server() -> Postgres {
    Postgres::start(&[SERVER_SETTINGS, ["commit_delay=1000", "commit_siblings=0"]].concat())
}

fn build_enqueue_script(queues: usize) -> String {
    format!("\\set q random(1, {queues})\nselect wasmill.enqueue('noop', '{{\"n\":0}}', 'q' || :q)")
}

/// Commits a second from 64 connections.
fn measure_commit_rate(postgres: &Postgres, binary: Option<&Path>, script: &str, with_host: bool) -> [f64; 1] {
    let project = drain::create_project_with_guest(postgres, binary, "noop", "");
    project.sql.fetch_rows("create table plain (id bigint generated always as identity primary key, args jsonb)");
    let _host = with_host.then(|| project.start_host(""));
    std::fs::write(project.get_path("script.sql"), script).unwrap();
    let mut pgbench = Command::new(POSTGRES_BIN_DIRECTORY.join("pgbench"));
    pgbench.args(["-n", "-M", "prepared", "-c", "64", "-j", "2", "-P", "1", "-T", &(SECONDS + 1).to_string(), "-f"]);
    let output = pgbench.arg(project.get_path("script.sql")).arg(&project.url).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let progress = String::from_utf8(output.stderr).unwrap();
    let rates = progress.lines().filter_map(|line| line.strip_prefix("progress: ")?.split(' ').nth(2)?.parse().ok());
    // In the first second, 64 new sessions load their caches.
    [compute_percentile(rates.skip(1), 50)]
}

pub fn compare_with_notifying_insert(_: &Postgres) {
    let postgres = start_slow_disk_server();
    let always = "with added as (insert into plain (args) values ('{\"n\":0}')) select pg_notify('plain', '')";
    let cases = [
        ("an insert that always notifies", always.to_owned(), false),
        ("enqueue, one queue, no host", build_enqueue_script(1), false),
        ("enqueue, one queue, with a host", build_enqueue_script(1), true),
        ("enqueue, 16 queues, no host", build_enqueue_script(16), false),
        ("enqueue, 16 queues, with a host", build_enqueue_script(16), true),
    ];
    let rates =
        measure_medians(&cases, |(_, script, with_host)| measure_commit_rate(&postgres, None, script, *with_host));
    print_relative_metrics(cases.iter().zip(rates).map(|((name, ..), [rate])| (name, rate)), "commits/s");
}

pub fn compare_with_peers(_: &Postgres) {
    let postgres = start_slow_disk_server();
    let rates = measure_medians(&list_contenders(), |contender| match *contender {
        Contender::Wasmill(binary) => measure_commit_rate(&postgres, binary, &build_enqueue_script(1), true),
        Contender::Peer(peer) => peer.run(&postgres, "produce", [SECONDS, peer.produce_slots, 0], ["enqueued_per_s"]),
    });
    print_comparison(&rates, ["single enqueues"], "commits/s");
}
