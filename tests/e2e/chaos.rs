//! Hosts, producers and operators work through seeded faults and an upgrade from schema 1. The
//! history must then satisfy every invariant.
//!
//! `CHAOS_JOBS`, `CHAOS_FAULTS` and `CHAOS_SEED` set the size of the run. With `CHAOS_RELEASED_BINARY`,
//! that binary runs the hosts for the first half of the faults. Without it, the upgrade comes first.

use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use crate::history::check_history;
use crate::operator_races::{CHILDREN_GRANT, run_races};
use crate::support::*;

#[derive(Default)]
struct ProducerLog {
    committed: Vec<String>,
    rolled_back: Vec<String>,
}

/// Each job has exactly the attempts that it needs, so one wrongly charged attempt would fail it.
fn enqueue_plain_jobs(sql: &Sql, random: &mut Rng, count: usize) -> Result<Vec<String>, String> {
    let (prelude, attempts, count) = match random.u8(..20) {
        0 => (json!({ "fail_attempts": 2 }), 3, count / 4),
        1 => (json!({ "snooze_once_ms": 100 }), 1, count / 4),
        2..5 => (json!({ "sleep_ms": random.u64(..1500) }), 1, 10),
        5 => (json!({ "spin_ms": random.u64(..30) }), 1, 4),
        _ => (json!("count"), 1, count),
    };
    sql.try_fetch_rows(&format!(
        "begin; select wasmill.enqueue_many('probe', array_fill({}::jsonb, array[{count}]), max_attempts => {attempts},
            tenant => 't{}', priority => {}, delay => '{} ms')",
        quote_literal(json!([prelude, "context"])),
        random.u8(..5),
        random.u8(..2),
        random.choice([0, 0, 0, 300]).unwrap(),
    ))
}

/// Each producer has distinct order keys, because two transactions have no order between them.
fn enqueue_keyed_jobs(sql: &Sql, random: &mut Rng, producer: u64, job_count: usize) -> Result<Vec<String>, String> {
    let (key, sleep_script) =
        (random.u8(..4), quote_literal(json!([{ "fail_attempts": random.u8(..2) }, { "sleep_ms": random.u8(..40) }])));
    let build_enqueue = |options: &str| {
        format!("select wasmill.enqueue_many('probe', array_fill({sleep_script}::jsonb, array[6]), {options})")
    };
    let script = json!([
        { "step": ["first", [{ "context": null }]] },
        { "execute": ["effect", [{ "token": "TOKEN" }]] },
        { "spawn": { "kind": "probe", "args": "count" } },
        { "wait_ms": random.u8(..100) },
        { "fail_attempts": random.u8(..2) },
    ]);
    sql.try_fetch_rows(&match random.u8(..6) {
        0 => build_enqueue(&format!("limit_key => 'narrow:{key}'")),
        // These drain at their rate limit, so a larger run must not have more of them.
        1 if random.usize(..job_count) < 25_000 => build_enqueue("limit_key => 'paced'"),
        1 | 2 => build_enqueue(&format!("order_key => '{producer}:{key}'")),
        // The id may be an earlier job's, so it does not go in the ledger.
        3 => format!("select where wasmill.enqueue('probe', {sleep_script}, unique_key => '{key}') is null"),
        4 => build_enqueue(&format!("after => array({})", build_enqueue("priority => -1"))),
        _ => format!(
            "select wasmill.enqueue('capabilities', replace({}, 'TOKEN', gen_random_uuid()::text)::jsonb) from generate_series(1, 6)",
            quote_literal(script)
        ),
    })
}

/// A commit whose response was lost is in neither list: its jobs may exist or not.
fn run_producer(
    url: &str,
    mut random: Rng,
    job_count: usize,
    fault_count: usize,
    injected_count: &AtomicUsize,
) -> ProducerLog {
    let (mut producer_log, producer) = (ProducerLog::default(), random.u64(..));
    while producer_log.committed.len() < job_count {
        let sql = wait_until_ok("Postgres to accept connections", || Sql::try_connect(url));
        while producer_log.committed.len() < job_count {
            // Paces the producer, so that every fault occurs while there are jobs.
            wait_until_some("the next fault", || {
                (producer_log.committed.len() * fault_count <= job_count * (injected_count.load(Relaxed) + 1))
                    .then_some(())
            });
            sleep_ms(random.u64(..60));
            let Ok(mut ids) = enqueue_plain_jobs(&sql, &mut random, job_count / fault_count / 12 + 4) else { break };
            let Ok(keyed) = enqueue_keyed_jobs(&sql, &mut random, producer, job_count) else { break };
            ids.extend(keyed);
            if random.u8(..10) == 0 {
                producer_log.rolled_back.extend(ids);
                let _ = sql.try_fetch_rows("rollback");
            } else if sql.try_fetch_rows("commit").is_ok() {
                producer_log.committed.extend(ids);
            } else {
                break;
            }
        }
    }
    producer_log
}

struct ProxiedHost {
    process: Process,
    proxy: Proxy,
    url: String,
}

/// Runs the binary that belongs to the database's schema.
fn create_command(project: &Project, arguments: &str) -> Command {
    let is_upgraded = project.get_path("upgraded").exists();
    let mut command = match std::env::var_os("CHAOS_RELEASED_BINARY").filter(|_| !is_upgraded) {
        Some(binary) => project.configure_command(remove_inherited_settings(Command::new(binary))),
        None => project.configure_command(build_wasmill_command()),
    };
    command.args(arguments.split_whitespace());
    command
}

fn start_host(project: &Project, url: &str) -> Process {
    let flags = "--lease 2s --shutdown-grace 200ms --concurrency 200";
    Process::spawn(&mut create_command(project, &format!("run --database-url {url} {flags}")))
}

fn inject_fault(project: &Project, host: &mut ProxiedHost, random: &mut Rng) -> &'static str {
    match random.u8(..16) {
        0..4 => {
            host.process = start_host(project, &host.url);
            "kill"
        }
        4..7 => {
            host.process.send_signal(Signal::STOP);
            sleep_ms(random.u64(500..4000));
            host.process.send_signal(Signal::CONT);
            "freeze"
        }
        7..10 => {
            host.proxy.close_connections();
            "close connections"
        }
        10..12 => {
            host.proxy.drop_all_traffic();
            sleep_ms(random.u64(500..3000));
            host.proxy.restore_traffic();
            "drop traffic"
        }
        12 => {
            project.postgres.crash();
            project.postgres.start_server();
            "crash Postgres"
        }
        13 => {
            host.process.send_signal(Signal::TERM);
            sleep_ms(500);
            host.process = start_host(project, &host.url);
            "restart"
        }
        _ => {
            project.deploy("probe.wasm", "garbage");
            sleep_ms(100);
            project.deploy("probe.wasm", [build_guest("probe"), vec![0, 3, 1, b'v', random.u8(..3)]].concat());
            "swap plugin"
        }
    }
}

#[test]
fn no_job_is_lost_or_recorded_twice_through_faults() {
    let (job_count, fault_count, seed) =
        (read_env_number("CHAOS_JOBS", 10_000), read_env_number("CHAOS_FAULTS", 20), read_env_number("CHAOS_SEED", 1));
    let mut random = Rng::with_seed(seed as u64);
    let postgres = Postgres::start(&["max_wal_size=128MB"]);
    let project = Project::with_schema_1(&postgres, &["empty.sql"]).and_probe("");
    let upgrade_index = if std::env::var_os("CHAOS_RELEASED_BINARY").is_some() { fault_count / 2 } else { 0 };
    let project = project
        .and_capabilities(&format!("{CHILDREN_GRANT}\nsql.statements.effect = 'insert into effects values ($token)'"));
    project.sql.fetch_rows(
        "create table effects (token text);
         select wasmill.set_limit('limit_key', 'narrow:*', 2), wasmill.set_limit('limit_key', 'paced', rate => 8, burst => 4)",
    );
    let mut hosts = [0; 3].map(|_| project.start_proxy()).map(|(proxy, url)| ProxiedHost {
        process: start_host(&project, &url),
        proxy,
        url,
    });

    let (injected_count, mut fault_counts) = (AtomicUsize::new(0), std::collections::BTreeMap::<_, usize>::new());
    let (producer_logs, races): ([ProducerLog; 2], _) = std::thread::scope(|scope| {
        let (url, injected_count) = (&project.url, &injected_count);
        let producers = [0, 1]
            .map(|_| random.fork())
            .map(|random| scope.spawn(move || run_producer(url, random, job_count / 2, fault_count, injected_count)));
        let mut race_thread = None;
        for index in 0..fault_count {
            injected_count.fetch_add(1, Relaxed);
            sleep_ms(random.u64(100..600));
            if index == upgrade_index {
                assert_contains_all(&project.build_command("migrate").expect_success(), &["Applied 002"]);
                std::fs::write(project.get_path("upgraded"), "").unwrap();
                // Released hosts keep running until a fault replaces them. They can no longer claim, renew or
                // record outcomes, so their jobs are rescued as lost.
                let replaced_count = if index == 0 { hosts.len() } else { 1 };
                hosts[..replaced_count].iter_mut().for_each(|host| host.process = start_host(&project, &host.url));
                spawn_ready_host(&mut create_command(&project, "run")).stop();
                let random = random.fork();
                race_thread =
                    Some(scope.spawn(move || run_races(url, random, |_| injected_count.load(Relaxed) < fault_count)));
            }
            *fault_counts.entry(inject_fault(&project, &mut hosts[random.usize(..3)], &mut random)).or_default() += 1;
        }
        (producers.map(|producer| producer.join().unwrap()), race_thread.unwrap().join().unwrap())
    });

    let (sql, _final_host) = (project.open_session(), project.start_host(""));
    sql.wait_until_all_finished();
    let stored: HashSet<String> = sql.fetch_rows("select id from wasmill.jobs").into_iter().collect();
    for producer_log in &producer_logs {
        assert_eq!(producer_log.committed.iter().find(|id| !stored.contains(*id)), None, "a committed job is lost");
    }
    // A crash can reissue a rolled-back id, so ids that a committed transaction also received are excluded.
    let committed: HashSet<&String> = producer_logs.iter().flat_map(|producer_log| &producer_log.committed).collect();
    let mut rolled_back = producer_logs.iter().flat_map(|producer_log| &producer_log.rolled_back);
    assert_eq!(
        rolled_back.find(|id| stored.contains(*id) && !committed.contains(id)),
        None,
        "a rolled-back job exists"
    );
    assert_eq!(check_history(&sql), [""; 0]);
    assert_eq!(races.list_violations(&sql), [""; 0]);
    let effects = "select token from effects";
    let successes = "select args #>> '{1,execute,1,0,token}' from wasmill.jobs where args #> '{1,execute}' is not null and state = 'succeeded'";
    let mismatches =
        sql.fetch_rows(&format!("({effects} except all {successes}) union all ({successes} except all {effects})"));
    assert_eq!(mismatches, [""; 0], "an SQL effect is missing or repeated");
    println!("{} SQL effects", sql.fetch_rows(effects).len());
    let outcomes = sql.fetch_rows("select outcome, count(*) from wasmill.attempts group by 1 order by 1");
    let states = sql.fetch_rows("select state, count(*) from wasmill.jobs group by 1 order by 1");
    println!(
        "seed {seed}: {} jobs committed\nfaults: {fault_counts:?}\nstates: {states:?}\nattempts: {outcomes:?}",
        committed.len()
    );
}

#[test]
fn the_checker_fails_when_fencing_is_removed() {
    let project = Project::with_probe("");
    let definition = project.sql.fetch_text("select pg_get_functiondef('wasmill.find_fenced_writers'::regproc)");
    let unfenced = definition.replace("where (lease_id, job_id) not in", "where false and (lease_id, job_id) not in");
    assert_ne!(definition, unfenced);
    project.sql.fetch_rows(&format!("{unfenced}; alter table wasmill.attempt drop constraint attempt_pkey"));

    let (_, resumed_host) = crate::leases::suspend_host_past_lease(&project);
    resumed_host.stop();
    assert_contains_all(&check_history(&project.sql).join("\n"), &["each recorded once", "exactly one state"]);
}
