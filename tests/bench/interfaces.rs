//! Common operations through the CLI and the HTTP API.

use serde_json::json;

use crate::drain;
use crate::measure::{compute_percentile, measure_seconds, print_metric};
use crate::support::{Api, ExpectExit, Postgres};

pub fn measure_median_ms<T>(times: usize, mut work: impl FnMut() -> T) -> f64 {
    compute_percentile((0..times).map(|_| measure_seconds(&mut work)), 50) * 1e3
}

pub fn measure_cli_and_api(postgres: &Postgres) {
    let project = drain::create_project(postgres);
    let api = Api::start(&mut project.build_command("run"));
    for (name, wait_ms, pad) in [("", 0, 0), (", awaited", 60_000, 0), (", 5 MB, awaited", 60_000, 5_000_000)] {
        let job = json!({ "kind": "noop", "args": { "n": 0, "pad": "x".repeat(pad) }, "wait_ms": wait_ms });
        let enqueue = || assert!(api.send_json("POST /api/jobs", &job).0 < 300);
        print_metric(&format!("POST /api/jobs{name}"), measure_median_ms(if pad > 0 { 5 } else { 200 }, enqueue), "ms");
    }
    for line in ["enqueue noop {\"n\":0}", "enqueue noop {\"n\":0} --wait", "try plugins/noop.wasm {\"n\":0}", "doctor"]
    {
        print_metric(line, measure_median_ms(9, || project.build_command(line).output().unwrap()), "ms");
    }
    drop(api);
    for jobs in [1000, 100_000] {
        std::fs::write(project.get_path("jobs.jsonl"), "{\"n\": 0}\n".repeat(jobs)).unwrap();
        for line in [
            "enqueue other --tenant t --lines jobs.jsonl",
            "jobs cancel --kind other",
            "jobs retry --kind other --state cancelled",
            "jobs delete --kind other --state cancelled",
            "erase-tenant t",
        ] {
            print_metric(
                &format!("{line} ({jobs})"),
                measure_seconds(|| project.build_command(line).expect_success()) * 1e3,
                "ms",
            );
        }
    }
}
