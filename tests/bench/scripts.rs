//! Handlers in TypeScript and Python. `BENCH_LANGUAGES`, a comma-separated list of `js` and `py`, selects them.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use crate::drain::{JOB_COUNT, create_project_with_guest, measure_drain_rate, preload_jobs};
use crate::measure::{measure_medians, print_metric, print_relative_metrics};
use crate::peers::{PYTHON_PEERS, Peer, find_peer};
use crate::support::{HttpServer, Postgres, Project, get_repository_root, run_natively, wait_until};

const SANDBOXES: [(&str, &str); 2] = [("fresh", ""), ("reused", "reuse = true")];

struct Language {
    name: &'static str,
    guest_suffix: &'static str,
    handler_file: &'static str,
    package: &'static str,
    peers: Vec<&'static Peer>,
}

fn list_languages() -> Vec<Language> {
    let (js_peers, python_peers) = (vec![find_peer("graphile-per-core")], PYTHON_PEERS.iter().collect());
    let mut languages = vec![
        Language {
            name: "TypeScript",
            guest_suffix: "js",
            handler_file: "handler.ts",
            package: "zod",
            peers: js_peers,
        },
        Language {
            name: "Python",
            guest_suffix: "py",
            handler_file: "handler.py",
            package: "jinja2",
            peers: python_peers,
        },
    ];
    let selection = std::env::var("BENCH_LANGUAGES").unwrap_or("js,py".into());
    languages.retain(|language| selection.split(',').any(|suffix| suffix == language.guest_suffix));
    languages
}

/// The project is kept between rounds, so that its engine is compiled only once.
fn measure_rate(project: &Project, settings: &str, enqueue_jobs: impl Fn()) -> f64 {
    project.deploy("noop.toml", settings);
    project.sql.fetch_rows("truncate wasmill.job, wasmill.attempt");
    project.sql.fetch_rows("checkpoint");
    enqueue_jobs();
    measure_drain_rate(project, 1, "")
}

pub fn compare_with_peers(postgres: &Postgres) {
    for Language { name, guest_suffix, peers, .. } in list_languages() {
        let project = create_project_with_guest(postgres, None, &format!("noop_{guest_suffix}"), "");
        let labels: Vec<&str> =
            SANDBOXES.iter().map(|(label, _)| *label).chain(peers.iter().map(|peer| peer.name)).collect();
        let rates = measure_medians(&(0..labels.len()).collect::<Vec<_>>(), |&index| match SANDBOXES.get(index) {
            Some((_, settings)) => [measure_rate(&project, settings, || preload_jobs(&project.sql, JOB_COUNT))],
            None => {
                let peer = peers[index - SANDBOXES.len()];
                peer.run(postgres, "drain", [JOB_COUNT, peer.drain_slots, 0], ["jobs_per_s"])
            }
        });
        print_relative_metrics(
            labels.iter().zip(rates).map(|(label, [rate])| (format!("{name}: {label}"), rate)),
            "jobs/s",
        );
    }
}

/// About 1 KB.
fn create_order() -> Value {
    let create_item = |n| json!({ "sku": format!("PART-{n}"), "title": format!("Spare part <{n}> & its manual"), "quantity": n, "price": 9.5 });
    let customer = json!({ "name": "Ada Lovelace", "email": "ada@example.com" });
    json!({ "id": "6f1c2a9e-3b7d-4c58-9a40-1e2f3a4b5c6d", "customer": customer, "items": (1..=11).map(create_item).collect::<Vec<_>>() })
}

pub fn measure_packages(postgres: &Postgres) {
    for Language { guest_suffix, package, .. } in list_languages() {
        let project = create_project_with_guest(postgres, None, &format!("order_{guest_suffix}"), "");
        let enqueue_jobs = || project.sql.enqueue_many("noop", create_order(), 10_000, "");
        let rates = measure_medians(&SANDBOXES, |(_, settings)| [measure_rate(&project, settings, enqueue_jobs)]);
        print_relative_metrics(
            SANDBOXES.iter().zip(rates).map(|((label, _), [rate])| (format!("{package}: {label}"), rate)),
            "jobs/s",
        );
    }
}

pub fn measure_computation(postgres: &Postgres) {
    const WORKLOADS: [&str; 4] = ["JSON", "regular expressions", "templates", "hashing"];
    for Language { name, guest_suffix, handler_file, .. } in list_languages() {
        let (guest, record_count) = (format!("compute_{guest_suffix}"), json!(100_000));
        let project = create_project_with_guest(postgres, None, &guest, "");
        let (_host, source) =
            (project.start_host(""), get_repository_root().join("tests/guests").join(guest).join(handler_file));
        let timings = measure_medians(&[true, false], |is_sandboxed| {
            let result = match is_sandboxed {
                true => project.sql.wait_for_result(project.sql.enqueue("noop", record_count.clone(), "")),
                false => run_natively(&source, &record_count),
            };
            WORKLOADS.map(|workload| result[workload].as_f64().unwrap())
        });
        for (index, workload) in WORKLOADS.iter().enumerate() {
            let (sandboxed_ms, native_ms) = (timings[0][index], timings[1][index]);
            print_metric(
                &format!("{name}: {workload}"),
                sandboxed_ms,
                &format!("ms ({:.1} times native)", sandboxed_ms / native_ms),
            );
        }
    }
}

pub fn measure_waiting_jobs(postgres: &Postgres) {
    const WAITING_JOB_COUNT: usize = 1000;
    let (project, server) = (Project::on(postgres), HttpServer::start());
    project.deploy("request.toml", format!("http.allow = ['{}']", server.origin));
    project.deploy("request.ts", "export default async (job: { args: string }) => (await fetch(job.args)).json();");
    let host = project.start_host("");
    project.sql.enqueue_many(
        "request",
        json!(server.get_url("?skip_recording=true&wait_ms=60000")),
        WAITING_JOB_COUNT,
        "",
    );
    wait_until(
        "the requests",
        || server.traffic.started_request_count.load(Relaxed),
        |count| *count == WAITING_JOB_COUNT,
    );
    // Resident memory would count a page of the snapshot once for each job that has read it.
    let summary = std::fs::read_to_string(host.get_proc_path("smaps_rollup")).unwrap();
    let proportional_kib: f64 =
        summary.split_whitespace().skip_while(|word| *word != "Pss:").nth(1).unwrap().parse().unwrap();
    let memory_mib = proportional_kib / 1024.0 + host.get_memory_mib("VmPTE");
    print_metric("the host's memory with 1,000 jobs waiting on HTTP", memory_mib, "MiB");
}
