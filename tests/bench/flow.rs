//! What each feature of flow control costs.

use serde_json::json;

use crate::drain::{self, JOB_COUNT, measure_drain_rate, measure_single_enqueues, preload_jobs};
use crate::idle::measure_pickups;
use crate::measure::{
    compute_percentile, measure_median, measure_medians, measure_seconds, print_metric, print_relative_metrics,
};
use crate::support::{Postgres, Project, build_guest, sleep_ms};

const KEY_COUNT: usize = 100_000;

pub fn measure_keys(postgres: &Postgres) {
    let cases = [
        ("plain", 1, JOB_COUNT, "priority => 0", "null"),
        ("tenant", 1, JOB_COUNT, "tenant => key", "null"),
        ("tenant", KEY_COUNT, JOB_COUNT, "tenant => key", "null"),
        (
            "concurrency limit of 1000",
            1,
            JOB_COUNT / 4,
            "limit_key => key",
            "wasmill.set_limit('limit_key', '*', 1000)",
        ),
        ("concurrency limit of 2", KEY_COUNT, JOB_COUNT, "limit_key => key", "wasmill.set_limit('limit_key', '*', 2)"),
        ("rate limit", 1, JOB_COUNT / 4, "limit_key => key", "wasmill.set_limit('limit_key', '*', rate => 1000000)"),
        ("rate limit", KEY_COUNT, JOB_COUNT, "limit_key => key", "wasmill.set_limit('limit_key', '*', rate => 100)"),
        ("order_key", 1, 1000, "order_key => key", "null"),
        ("order_key", KEY_COUNT, JOB_COUNT, "order_key => key", "null"),
        ("unique_key", KEY_COUNT, KEY_COUNT, "unique_key => key", "null"),
        ("debounce", KEY_COUNT, KEY_COUNT, "unique_key => key, debounce => '1 ms'", "null"),
        ("throttle", KEY_COUNT, KEY_COUNT, "unique_key => key, throttle => '1 h'", "null"),
    ];
    let metrics = measure_medians(&cases, |(_, keys, calls, options, setup)| {
        let project = drain::create_project(postgres);
        project.sql.fetch_rows(&format!("select {setup}"));
        let enqueued = measure_single_enqueues(&project, *calls, *keys, options);
        [measure_drain_rate(&project, 1, ""), enqueued]
    });
    for (index, label) in ["drain", "enqueue"].iter().enumerate() {
        let names = cases.iter().map(|(name, keys, ..)| format!("{label}: {name}, keys: {keys}"));
        print_relative_metrics(names.zip(metrics.iter().map(|metrics| metrics[index])), "jobs/s");
    }
    for (name, _, _, options, _) in &cases[9..] {
        let repeats = measure_median(|| measure_single_enqueues(&Project::on(postgres), 5000, 1, options));
        print_metric(&format!("enqueue: {name}, keys: 1"), repeats, "calls/s");
    }
    let beside_a_limit = measure_median(|| {
        let project = drain::create_project(postgres);
        project.sql.fetch_rows("select wasmill.set_limit('limit_key', 'slow', rate => 1, per => '1 h')");
        project.sql.enqueue_many("noop", json!({ "n": 0 }), JOB_COUNT, "limit_key => 'slow'");
        preload_jobs(&project.sql, JOB_COUNT);
        project.sql.fetch_rows("vacuum analyze");
        let mut host = None;
        let last = project.sql.fetch_int("select max(id) from wasmill.job");
        JOB_COUNT as f64
            / measure_seconds(|| (host = Some(project.start_host("")), project.sql.wait_for_state(last, "succeeded")))
    });
    print_metric("drain: plain, beside a limited key's backlog", beside_a_limit, "jobs/s");
}

pub fn measure_workflows(postgres: &Postgres) {
    let many =
        |count| format!("array(select wasmill.enqueue_many('noop', array_fill('{{\"n\":0}}'::jsonb, array[{count}])))");
    let after = |parents: &str| format!("select wasmill.enqueue('noop', '{{\"n\":0}}', after => {parents})");
    for (name, script) in [
        ("fan-in of 10,000", after(&many(KEY_COUNT / 10))),
        ("fan-in of 100,000", after(&many(KEY_COUNT))),
        ("100,000 pairs", format!("{} from unnest({}) as parent", after("array[parent]"), many(KEY_COUNT))),
    ] {
        let rate = measure_median(|| {
            let project = drain::create_project(postgres);
            project.sql.fetch_rows(&script);
            measure_drain_rate(&project, 1, "")
        });
        print_metric(name, rate, "jobs/s");
    }
    let (step, child) = (json!({ "step": ["s", []] }), json!({ "spawn": { "kind": "noop", "args": { "n": 0 } } }));
    for (name, script, jobs, units) in [
        ("one job of 1,000 steps", json!([{ "repeat": [1000, [step]] }]), 1, 1000),
        ("100,000 jobs of one step", json!([step]), KEY_COUNT, KEY_COUNT),
        ("one job with 100,000 children", json!([{ "repeat": [KEY_COUNT, [child]] }]), 1, KEY_COUNT),
        ("20,000 jobs with one child", json!([child]), 20_000, 20_000),
    ] {
        let rate = measure_median(|| {
            let project =
                drain::create_project(postgres).and_capabilities("children = { kinds = ['noop'], max_count = 100000 }");
            let _host = project.start_host("");
            project.sql.enqueue_many("capabilities", script.clone(), jobs, "");
            units as f64 / measure_seconds(|| drain::wait_until_drained(&project.sql))
        });
        print_metric(name, rate, "a second");
    }
}

pub fn measure_cron(postgres: &Postgres) {
    for schedules in [1, KEY_COUNT] {
        let project = drain::create_project(postgres);
        let set = format!(
            "select wasmill.schedule('s', '@daily', 'noop', '{{\"n\":0}}', 'Europe/Berlin', n::text) from generate_series(1, {schedules}) as n"
        );
        print_metric(
            &format!("setting schedules: {schedules}"),
            measure_seconds(|| project.sql.fetch_rows(&set)) * 1e3,
            "ms",
        );
        project.sql.fetch_rows("update wasmill.cron_schedule set next_tick = now(), check_at = now(); analyze");
        let _host = project.start_host("");
        project.sql.wait_until("not exists (select from wasmill.cron_schedule where check_at < now())");
        drain::wait_until_drained(&project.sql);
        let span = "select round(extract(epoch from max(finished_at) - min(created_at)) * 1000) from wasmill.jobs";
        print_metric("from the first of their jobs to the last outcome", project.sql.fetch_int(span) as f64, "ms");
    }
}

pub fn measure_fairness(postgres: &Postgres) {
    for tenants in [1, 10_000] {
        let project = drain::create_project(postgres);
        project.deploy("probe.wasm", build_guest("probe"));
        project.start_host("").stop();
        project.sql.fetch_rows(&format!(
            "select count(*) from generate_series(1, {tenants}) as n,
                wasmill.enqueue_many('noop', array_fill('{{\"n\":0}}'::jsonb, array[{}]), tenant => n::text)",
            2_000_000 / tenants
        ));
        project.sql.fetch_rows("vacuum analyze");
        // Otherwise the disk is still writing the backlog out, and that stalls every commit.
        project.sql.fetch_rows("checkpoint");
        let _host = project.start_host("");
        sleep_ms(500);
        let latencies = measure_pickups(&project, Some("new tenant"));
        assert_eq!(
            project.sql.fetch_text("select exists (select from wasmill.queue_entry)"),
            "t",
            "the backlog ran out"
        );
        for percent in [50, 99] {
            print_metric(
                &format!("p{percent} pickup behind 2 million jobs, tenants: {tenants}"),
                compute_percentile(latencies.clone(), percent),
                "ms",
            );
        }
    }
}
