//! Handlers that do real work.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};
use wasmill_sdk::testing::Test;

use crate::drain::{create_project_with_guest, wait_until_drained};
use crate::measure::{measure_median, measure_seconds, print_metric};
use crate::support::{HttpServer, Postgres, Project, generate_photo, sleep_ms, wait_until_some};

pub fn measure_webhooks(postgres: &Postgres) {
    let start = |flags: &str, query: &str, jobs| {
        let (project, server) = (Project::on(postgres), HttpServer::start());
        let host = project.start_example_host("webhook", &[("public", &server.origin)], flags);
        project.sql.enqueue_many(
            "webhook",
            json!({ "url": server.get_url(query), "payload": { "type": "ping" } }),
            jobs,
            "",
        );
        (host, project, server)
    };
    for flags in ["", "--concurrency 5000"] {
        let (host, _project, server) = start(flags, "?skip_recording=true&wait_ms=20000", 6000);
        sleep_ms(6000);
        print_metric(
            &format!("in flight to a slow server {flags}"),
            server.traffic.started_request_count.load(Relaxed) as f64,
            "jobs",
        );
        print_metric("the host's peak memory", host.get_memory_mib("VmHWM"), "MiB");
    }
    let rate = measure_median(|| {
        let (_host, project, _server) = start("", "?skip_recording=true", 40_000);
        let elapsed_seconds = measure_seconds(|| wait_until_drained(&project.sql));
        project.sql.count_jobs("succeeded") as f64 / elapsed_seconds
    });
    print_metric("to a fast server", rate, "jobs/s");
}

pub fn measure_csv_import(postgres: &Postgres) {
    for megabytes in [10, 1000] {
        let project = Project::on(postgres);
        let host = project.start_example_host("csv_import", &[], "");
        let mut file = BufWriter::new(File::create(project.get_path("uploads/large.csv")).unwrap());
        writeln!(file, "email,full_name,age").unwrap();
        let (rows, name) = (megabytes * 10_000, format!("\"Lovelace, {}\"", "a".repeat(61)));
        (0..rows).for_each(|n| writeln!(file, "u{n:09}@example.com,{name},{}", 10 + n % 80).unwrap());
        drop(file);
        let id = project.sql.enqueue("csv_import", json!({ "file": "large.csv" }), "");
        print_metric(&format!("importing {megabytes} MB"), measure_seconds(|| wait_until_drained(&project.sql)), "s");
        assert_eq!(project.sql.wait_for_result(id)["rows"], rows);
        let used = |label| project.sql.list_attempts(id, label)[0].parse().unwrap();
        print_metric("fuel", used("fuel / 1e9"), "G");
        print_metric("the guest's memory", used("memory_bytes / 2^20"), "MiB");
        print_metric("the host's peak memory", host.get_memory_mib("VmHWM"), "MiB");
    }
}

fn compare_with_native(project: &Project, name: &str, kind: &str, args: &Value, mut native: impl FnMut() -> Value) {
    let elapsed_seconds = measure_median(|| {
        let id = project.sql.enqueue(kind, args.clone(), "");
        wait_until_some("the job", || (sleep_ms(200), project.sql.list_attempts(id, "1").pop()).1);
        assert_eq!(project.sql.wait_for_result(id), native());
        project.sql.list_attempts(id, "extract(epoch from finished_at - started_at)")[0].parse().unwrap()
    });
    let ratio = elapsed_seconds / measure_median(|| measure_seconds(&mut native));
    print_metric(name, elapsed_seconds * 1e3, &format!("ms ({ratio:.2} times native)"));
}

pub fn measure_compute(postgres: &Postgres) {
    let project = create_project_with_guest(postgres, None, "crunch", "");
    let _host = project.start_example_host("thumbnail", &[], "");
    let args = json!(100_000);
    let native = || Test::default().run(crunch::crunch, args.clone()).unwrap();
    compare_with_native(&project, "writing and reading 100,000 JSON records", "noop", &args, native);

    fs::write(project.get_path("originals/photo.jpg"), generate_photo(4000, 3000, 6)).unwrap();
    let args = json!({ "source": "photo.jpg", "destination": "photo.png", "width": 400 });
    let add_directory = |test: Test, name| test.folder(name, project.get_path(name));
    let native = || {
        ["originals", "thumbnails"]
            .into_iter()
            .fold(Test::default(), add_directory)
            .run(thumbnail::thumbnail, args.clone())
            .unwrap()
    };
    compare_with_native(&project, "a thumbnail of 12 megapixels", "thumbnail", &args, native);
}
