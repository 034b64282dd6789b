//! How fast a backlog fills and empties.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::measure::{measure_medians, measure_seconds, print_metric};
use crate::peers::{BASELINE, Contender, list_contenders, print_comparison};
use crate::support::{Postgres, Process, Project, Sql, build_guest, sleep_ms};

pub const JOB_COUNT: usize = 200_000;

/// An empty project for this build, or for `binary`.
pub fn create_empty_project<'a>(postgres: &'a Postgres, binary: Option<&Path>) -> Project<'a> {
    binary.map_or_else(|| Project::on(postgres), |binary| Project::with_binary(postgres, binary))
}

/// `guest` serves the kind `noop`. It is already compiled, as it is after any restart.
pub fn create_project_with_guest<'a>(
    postgres: &'a Postgres,
    binary: Option<&Path>,
    guest: &str,
    settings: &str,
) -> Project<'a> {
    let project = create_empty_project(postgres, binary);
    project.deploy("noop.toml", settings);
    project.deploy("noop.wasm", build_guest(guest));
    project.start_host("").stop();
    postgres.open_admin_session().fetch_rows("checkpoint");
    project
}

pub fn create_project(postgres: &Postgres) -> Project<'_> {
    create_project_with_guest(postgres, None, "noop", "")
}

pub fn preload_jobs(sql: &Sql, jobs: usize) {
    measure_bulk_enqueue(sql, jobs, 0);
}

/// Like the peers' clients, it sends every job's args. Returns jobs a second.
pub fn measure_bulk_enqueue(sql: &Sql, jobs: usize, pad_bytes: usize) -> f64 {
    let pad: String = std::iter::repeat_with(fastrand::alphanumeric).take(pad_bytes).collect();
    let args = if pad_bytes == 0 { json!({ "n": 0 }) } else { json!({ "n": 0, "pad": pad }) };
    let batch = 5000.min(10_000_000 / pad_bytes.max(1));
    let statement = "select count(*) from wasmill.enqueue_many('noop', array(select unnest($1::text[])::jsonb))";
    let send = || sql.fetch_int_with_parameter(statement, vec![args.to_string(); batch]);
    jobs as f64 / measure_seconds(|| (0..jobs / batch).for_each(|_| assert_eq!(send(), batch as i64)))
}

/// `options` may use the text `key`. Returns calls a second.
pub fn measure_single_enqueues(project: &Project, calls: usize, keys: usize, options: &str) -> f64 {
    let batch = |first| {
        project.sql.fetch_rows(&format!(
            "select count(wasmill.enqueue('noop', '{{\"n\":0}}', {options}))
             from generate_series({first}, {first} + 999) as n, cast(n % {keys} as text) as key"
        ))
    };
    calls as f64 / measure_seconds(|| (0..calls).step_by(1000).for_each(|first| drop(batch(first))))
}

/// A baseline may have other private tables, so both builds are then timed through the public view.
fn wait_until_view_is_drained(sql: &Sql) {
    let last_id = sql.fetch_int("select id from wasmill.jobs order by id desc limit 1");
    // The lookup by id stays cheap while there is work, so the full check runs only at the end.
    let is_last_unfinished = "select count(*) from wasmill.jobs where id = $1 and finished_at is null";
    while sql.fetch_int_with_parameter(is_last_unfinished, last_id) > 0 {
        sleep_ms(10);
    }
    sql.wait_until_all_finished();
}

pub fn wait_until_drained(sql: &Sql) {
    if BASELINE.is_some() {
        return wait_until_view_is_drained(sql);
    }
    // Prepared, in this order and from the newest end, the check stays cheap while there is work.
    let busy =
        "select count(*) where exists (select from wasmill.lease) or (select max(job_id) from wasmill.queue_entry) > $1
        or (select max(job_id) from wasmill.waiting_job where job_id > 0) > $1 or exists (select from wasmill.scheduled_job)";
    while sql.fetch_int_with_parameter(busy, 0_i64) > 0 {
        sleep_ms(10);
    }
}

/// Jobs a second, from starting the hosts' processes until the last outcome is committed.
pub fn measure_drain_rate(project: &Project, hosts: usize, flags: &str) -> f64 {
    let (sql, mut running) = (&project.sql, Vec::new());
    sql.fetch_rows("vacuum analyze");
    let elapsed_seconds = measure_seconds(|| {
        running.extend((0..hosts).map(|_| Process::spawn(&mut project.build_command(&format!("run {flags}")))));
        wait_until_drained(sql);
    });
    running.into_iter().for_each(Process::stop);
    let (all_jobs, succeeded_jobs) = match *BASELINE {
        Some(_) => ("wasmill.jobs", "wasmill.jobs where state = 'succeeded'"),
        None => ("wasmill.job", "wasmill.attempt where outcome = 'ok'"),
    };
    let jobs = sql.fetch_int(&format!("select count(*) from {all_jobs}"));
    assert_eq!(sql.fetch_int(&format!("select count(result) from {succeeded_jobs}")), jobs);
    jobs as f64 / elapsed_seconds
}

pub fn measure_plain_rate(project: &Project, jobs: usize) -> f64 {
    preload_jobs(&project.sql, jobs);
    measure_drain_rate(project, 1, "")
}

fn measure_single_entry_rate(postgres: &Postgres, binary: Option<&Path>) -> f64 {
    let project = create_project_with_guest(postgres, binary, "noop", "");
    measure_single_enqueues(&project, JOB_COUNT, 1, "priority => 0");
    measure_drain_rate(&project, 1, "")
}

/// One contender's rates of draining and of enqueueing.
fn measure_contender(postgres: &Postgres, contender: Contender, mode: &str, jobs: usize, pad: usize) -> [f64; 2] {
    let project = match contender {
        Contender::Wasmill(binary) => create_project_with_guest(postgres, binary, "noop", ""),
        Contender::Peer(peer) => {
            let slots = peer.drain_slots.min(50_000_000 / pad.max(1));
            return peer.run(postgres, mode, [jobs, slots, pad], ["jobs_per_s", "enqueued_per_s"]);
        }
    };
    let snapshot_holder = project.open_session();
    if mode == "held" {
        snapshot_holder.fetch_rows("begin isolation level repeatable read; select 1");
    }
    let enqueued = measure_bulk_enqueue(&project.sql, jobs, pad);
    [measure_drain_rate(&project, 1, ""), enqueued]
}

pub fn compare_with_peers(postgres: &Postgres) {
    let metrics = measure_medians(&list_contenders(), |contender| {
        let [[drained, enqueued], [held, _]] =
            ["drain", "held"].map(|mode| measure_contender(postgres, *contender, mode, JOB_COUNT, 0));
        // Neither makes a difference to a peer.
        let [reused, single_entries] = match *contender {
            Contender::Wasmill(binary) => [
                measure_plain_rate(&create_project_with_guest(postgres, binary, "noop", "reuse = true"), JOB_COUNT),
                measure_single_entry_rate(postgres, binary),
            ],
            Contender::Peer(_) => [drained; 2],
        };
        [drained, held, reused, single_entries, enqueued]
    });
    let labels = ["drain", "under an old snapshot", "with instance reuse", "enqueued one by one", "bulk enqueue"];
    print_comparison(&metrics, labels, "jobs/s");
}

pub fn measure_large_args(postgres: &Postgres) {
    for (size, pad, jobs) in [("1 KB", 1000, 50_000), ("100 KB", 100_000, 2000), ("5 MB", 5_000_000, 40)] {
        let metrics = measure_medians(&list_contenders(), |contender| {
            measure_contender(postgres, *contender, "drain", jobs, pad)
        });
        print_comparison(&metrics, [&format!("drain {size}"), &format!("enqueue {size}")], "jobs/s");
    }
}

/// The CPU seconds of the server's sessions that have ended, and the bytes of WAL so far.
fn read_database_costs(postgres: &Postgres) -> [f64; 2] {
    sleep_ms(200);
    let pid_file = std::fs::read_to_string(postgres.cluster.get_data_directory().join("postmaster.pid")).unwrap();
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid_file.lines().next().unwrap())).unwrap();
    let ticks: f64 = stat.split(' ').skip(15).take(2).map(|field| field.parse::<f64>().unwrap()).sum();
    [ticks / 100.0, postgres.open_admin_session().fetch_int("select pg_current_wal_lsn() - '0/0'") as f64]
}

pub fn measure_hosts_and_delay(postgres: &Postgres) {
    let cases = [(1, 0), (2, 0), (8, 0), (1, 1)];
    let metrics = measure_medians(&cases, |(hosts, delay_ms)| {
        let project = create_project(postgres);
        let (proxy, url) = project.start_proxy();
        proxy.set_round_trip(Duration::from_millis(*delay_ms));
        let [cpu, wal] = read_database_costs(postgres);
        preload_jobs(&project.open_session(), JOB_COUNT);
        let rate = measure_drain_rate(
            &project,
            *hosts,
            &format!("--database-url {}", if *delay_ms > 0 { &url } else { &project.url }),
        );
        let [cpu_after, wal_after] = read_database_costs(postgres);
        [rate, (cpu_after - cpu) * 1e6 / JOB_COUNT as f64, (wal_after - wal) / JOB_COUNT as f64]
    });
    for ((hosts, delay_ms), [rate, ..]) in cases.iter().zip(&metrics) {
        print_metric(&format!("hosts: {hosts}, network delay: {delay_ms} ms"), *rate, "jobs/s");
    }
    print_metric("database CPU per job, from bulk enqueue to outcome", metrics[0][1], "µs");
    print_metric("WAL per job", metrics[0][2], "bytes");
}
