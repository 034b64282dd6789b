//! Many partitions, and many jobs.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use crate::drain::{self, JOB_COUNT, measure_drain_rate, measure_plain_rate, preload_jobs, wait_until_drained};
use crate::interfaces::measure_median_ms;
use crate::measure::{measure_medians, measure_seconds, print_metric, print_relative_metrics};
use crate::support::{Api, ExpectExit, Postgres, Project, build_guest, sleep_ms};

pub fn measure_many_partitions(postgres: &Postgres) {
    let cases = [("plain", 1, 1), ("10,000 tenants", 10_000, 1), ("500 kinds", 1, 500)];
    let rates = measure_medians(&cases, |(_, tenants, kinds)| {
        let project = drain::create_project(postgres);
        (0..*kinds).for_each(|kind| project.deploy(&format!("noop{kind}.wasm"), build_guest("noop")));
        project.start_host("").stop();
        project.sql.fetch_rows(&format!(
            "select count(*) from generate_series(1, {0}) as n, wasmill.enqueue_many('noop' || n % {kinds},
                array_fill('{{\"n\":0}}'::jsonb, array[{1} / {0}]), tenant => nullif(n % {tenants}, 0)::text)",
            tenants * kinds,
            5 * JOB_COUNT
        ));
        [measure_drain_rate(&project, 1, "")]
    });
    print_relative_metrics(cases.iter().zip(rates).map(|((name, ..), [rate])| (name, rate)), "jobs/s");
}

fn measure_reads(project: &Project, api: &Api, when: &str) {
    let pages = "overview queues limits schedules hosts plugins failures tenants jobs jobs?before=5000000 jobs/5000000 \
        jobs/5000000/workflow jobs?kind=noop jobs?kind=none jobs?tenant=rare jobs?queue=rare jobs?queue=default&tenant=rare \
        jobs?kind=noop&state=failed jobs?tenant=rare&state=succeeded";
    let states = "scheduled waiting ready running succeeded failed cancelled".split(' ');
    let paths = pages.split(' ').map(Into::into).chain(states.map(|state| format!("jobs?state={state}")));
    let mut times: Vec<(f64, String)> =
        paths.map(|path| (measure_median_ms(3, || api.get_text(&format!("/api/{path}"))), path)).collect();
    for line in ["jobs list", "jobs list --state failed", "jobs show 5000000", "queues list"] {
        times.push((measure_median_ms(3, || project.build_command(line).expect_success()), line.into()));
    }
    let lookup = "select * from wasmill.jobs where id = 5000000";
    times.push((measure_median_ms(3, || project.sql.fetch_rows(lookup)), lookup.into()));
    times.sort_by(|a, b| b.0.total_cmp(&a.0));
    times[..4]
        .iter()
        .for_each(|(ms, label)| print_metric(&format!("{when}, slowest of {}: {label}", times.len()), *ms, "ms"));
}

/// Sends the requests of an open dashboard, and scrapes each second.
fn poll_like_dashboard(api: &Api, is_finished: &AtomicBool) {
    for half_second in (0..).take_while(|_| !is_finished.load(Relaxed)) {
        for (path, every) in [("/metrics", 2), ("/api/overview", 5)] {
            (half_second % every == 0).then(|| api.get_text(path));
        }
        sleep_ms(500);
    }
}

pub fn measure_ten_million_jobs(postgres: &Postgres) {
    let plain = measure_plain_rate(&drain::create_project(postgres), 5 * JOB_COUNT);
    let project = drain::create_project(postgres);
    let sql = &project.sql;
    preload_jobs(sql, 10_000_000);
    sql.fetch_rows("select wasmill.pause('default')");
    measure_reads(&project, &Api::start(&mut project.build_command("run")), "all ready");
    sql.fetch_rows("select wasmill.resume('default')");
    print_relative_metrics(
        [("a backlog of 1 million", plain), ("of 10 million", measure_drain_rate(&project, 1, ""))],
        "jobs/s",
    );

    let api = Api::start(&mut project.build_command("run"));
    sql.enqueue_many("noop", json!("invalid args"), 30_000, "tenant => 'rare', queue => 'rare'");
    wait_until_drained(sql);
    measure_reads(&project, &api, "all finished");
    let rates = measure_medians(&[false, true], |is_watched| {
        sql.fetch_rows("select wasmill.pause('default')");
        preload_jobs(sql, 3 * JOB_COUNT);
        sql.fetch_rows("vacuum wasmill.queue_entry");
        let is_finished = AtomicBool::new(!is_watched);
        std::thread::scope(|scope| {
            scope.spawn(|| poll_like_dashboard(&api, &is_finished));
            let elapsed_seconds =
                measure_seconds(|| (sql.fetch_rows("select wasmill.resume('default')"), wait_until_drained(sql)));
            is_finished.store(true, Relaxed);
            [3.0 * JOB_COUNT as f64 / elapsed_seconds]
        })
    });
    print_relative_metrics([("unwatched", rates[0][0]), ("with a dashboard and a scrape", rates[1][0])], "jobs/s");
}
