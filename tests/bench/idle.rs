//! What an idle system costs, and how fast it reacts.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use rustix::process::Signal;
use serde_json::json;

use crate::drain;
use crate::measure::{compute_percentile, measure_medians, print_metric};
use crate::peers::{Contender, list_contenders, print_comparison};
use crate::support::{Fleet, Postgres, Project, build_guest, sleep_ms};

const PICKUP_COUNT: usize = 200;

/// Milliseconds from the start of each enqueue call to the `probe` handler's own reading of the clock.
pub fn measure_pickups(project: &Project, tenant: Option<&'static str>) -> Vec<f64> {
    let statement = r#"select wasmill.enqueue('probe', '"now_us"', tenant => $1)"#;
    let enqueue = |index| {
        sleep_ms(20 + (index as u64 * 17) % 41);
        let now_us = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as f64;
        (now_us, project.sql.fetch_int_with_parameter(statement, tenant))
    };
    let sent: Vec<(f64, i64)> = (0..PICKUP_COUNT).map(enqueue).collect();
    sent.iter().map(|(at, id)| (project.sql.wait_for_result(*id).as_f64().unwrap() - at) / 1e3).collect()
}

pub fn measure_pickup(postgres: &Postgres) {
    let times = measure_medians(&list_contenders(), |contender| {
        let project = match *contender {
            Contender::Wasmill(binary) => drain::create_empty_project(postgres, binary).and_probe(""),
            Contender::Peer(peer) => {
                return peer.run(postgres, "pickup", [PICKUP_COUNT, peer.pickup_slots, 0], ["p50_ms", "p95_ms"]);
            }
        };
        let _host = project.start_host("");
        sleep_ms(2000);
        let latencies = measure_pickups(&project, None);
        [50, 95].map(|percent| compute_percentile(latencies.clone(), percent))
    });
    print_comparison(&times, ["p50", "p95"], "ms");
}

pub fn measure_memory(postgres: &Postgres) {
    let project = Project::on(postgres);
    project.deploy("hello.wasm", build_guest("hello"));
    let host = project.start_host("");
    project.sql.wait_for_result(project.sql.enqueue("hello", json!({ "name": "Ada" }), ""));
    sleep_ms(3000);
    print_metric("resident memory of an idle host with one Rust plugin", host.get_memory_mib("VmRSS"), "MiB");
}

pub fn measure_fleet(postgres: &Postgres) {
    let project = drain::create_project(postgres);
    let fleet = Fleet::start(&project, 40, "");
    sleep_ms(2000);
    // The measurement window includes the delayed polls of followers.
    let list_woken_hosts = || {
        fleet.list_hosts_woken_by(|| {
            project.sql.wait_for_result(project.sql.enqueue("noop", json!({ "n": 1 }), ""));
            sleep_ms(1200);
        })
    };
    let per_second = |statements: &dyn Fn() -> usize| {
        let before = statements();
        sleep_ms(60_000);
        (statements() - before) as f64 / 60.0
    };
    print_metric("40 idle hosts", per_second(&|| fleet.proxy.get_statement_count()), "statements/s");
    let woken: Vec<Vec<usize>> = (0..10).map(|_| list_woken_hosts()).collect();
    print_metric("most hosts woken by one job, of 10 jobs", woken.iter().map(Vec::len).max().unwrap() as f64, "hosts");

    let mut slowest: f64 = 0.0;
    for _ in 0..5 {
        list_woken_hosts().iter().for_each(|index| fleet.hosts[*index].send_signal(Signal::KILL));
        let started_at = Instant::now();
        project.sql.wait_for_result(project.sql.enqueue("noop", json!({ "n": 1 }), ""));
        slowest = slowest.max(started_at.elapsed().as_secs_f64() * 1e3);
        sleep_ms(1000);
    }
    print_metric("slowest of 5 jobs after the woken hosts are killed", slowest, "ms");
    drop(fleet);

    let (proxy, url) = project.start_proxy();
    let host = project.start_host(&format!("--database-url {url}"));
    sleep_ms(5000);
    print_metric("one idle host, one kind", per_second(&|| proxy.get_statement_count()), "statements/s");
    host.stop();
    (1..500).for_each(|kind| project.deploy(&format!("kind{kind}.wasm"), build_guest("noop")));
    let queues: String = (0..50).map(|queue| format!(" --queue q{queue}")).collect();
    let _host = project.start_host(&format!("--database-url {url}{queues}"));
    sleep_ms(5000);
    print_metric("one idle host, 500 kinds and 50 queues", per_second(&|| proxy.get_statement_count()), "statements/s");
}
