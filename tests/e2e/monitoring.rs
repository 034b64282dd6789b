//! Metrics, health checks and traces.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn metrics_suit_prometheus_and_the_alert_rules_and_hold_no_tenant() {
    let project = Project::with_probe("");
    let (proxy, url) = project.start_proxy();
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command(&format!("run --database-url {url}"))));
    sql.fetch_rows(r#"select wasmill.enqueue('nobody', queue => E'"\\\n' || n) from generate_series(1, 300) as n"#);
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "tenant => 'customer'"));
    sql.wait_for_failure(sql.enqueue("probe", json!({ "fail": "no" }), ""));
    let metrics = wait_until("both attempts", || api.get_text("/metrics"), |text| text.contains("seconds_count 2"));
    assert_contains_all(
        &metrics,
        &[r#"wasmill_attempts_total{kind="probe",outcome="error"} 1"#, r#"queue="\"\\\n1"} 1"#],
    );
    assert!(!metrics.contains("customer") && metrics.matches("wasmill_backlog{").count() == 101);

    fs::write(project.get_path("metrics"), &metrics).unwrap();
    let mut check = Command::new("promtool");
    let checked =
        check.args(["check", "metrics"]).stdin(File::open(project.get_path("metrics")).unwrap()).output().unwrap();
    // It exits with 3 for remarks on style, such as OpenMetrics's way of naming counters.
    assert!(matches!(checked.status.code(), Some(0 | 3)), "{checked:?}");
    Command::new("promtool")
        .args(["check", "rules"])
        .arg(get_repository_root().join("deploy/alerts.yml"))
        .expect_success();
    let rules = read_source("deploy/alerts.yml");
    let words = rules.split(|character: char| !character.is_alphanumeric() && character != '_');
    assert_contains_all(&metrics, &words.filter(|word| word.starts_with("wasmill_")).collect::<Vec<_>>());

    let get_status = |line| api.build_request(line).send().unwrap().status();
    assert_eq!(get_status("GET /readyz"), 200);
    drop(proxy);
    api.wait_for_readiness(503, "");
    assert_eq!(get_status("GET /healthz"), 200);
    assert_contains_all(&api.get_text("/metrics"), &["wasmill_ready 0"]);
}

#[test]
fn a_trace_continues_through_the_attempt_its_requests_and_its_children() {
    const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
    const DECODE: &str = "import json, sys
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest as Request
groups = Request.FromString(sys.stdin.buffer.read()).resource_spans
spans = sorted((s for g in groups for scope in g.scope_spans for s in scope.spans), key=lambda s: s.start_time_unix_nano)
print(json.dumps([[s.trace_id.hex(), s.parent_span_id.hex(), s.span_id.hex()] for s in spans]))";
    let (server, collector) = (HttpServer::start(), HttpServer::start());
    let project = Project::empty()
        .and_capabilities(&format!("http.allow = ['{}']\nchildren.kinds = ['capabilities']", server.origin));
    let host = spawn_ready_host(
        project.build_command("run").env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin).env("NO_PROXY", "127.0.0.1"),
    );
    let script = json!([{ "http": { "method": "GET", "url": server.get_url("") } }, { "spawn": { "kind": "capabilities", "args": [] } }]);
    let meta = json!({ "traceparent": format!("00-{TRACE}-b7ad6b7169203331-01") });
    project.sql.enqueue("capabilities", script, &format!("meta => {}", quote_literal(meta)));
    project.run_script(json!([]));
    project.sql.wait_until_all_finished();
    host.stop();

    // Protobuf messages merge when they are joined.
    fs::write(
        project.get_path("spans"),
        collector.list_requests().into_iter().flat_map(|export| export.body).collect::<Vec<_>>(),
    )
    .unwrap();
    let spans = build_python_command("python")
        .args(["-c", DECODE])
        .stdin(File::open(project.get_path("spans")).unwrap())
        .expect_success();
    let [attempt, request, child]: [[Value; 3]; 3] = serde_json::from_str(&spans).expect(&spans);
    assert_eq!([&attempt[0], &request[0], &child[0]], [TRACE; 3]);
    assert_eq!([&attempt[1], &request[1], &child[1]], [&json!("b7ad6b7169203331"), &attempt[2], &attempt[2]]);
    assert_eq!(
        server.list_requests()[0].headers["traceparent"],
        format!("00-{TRACE}-{}-01", request[2].as_str().unwrap())
    );
}

/// Runs one traced job, and returns the host after it has exported its spans and exited.
fn run_traced_job(project: &Project, endpoint: &str, variables: &[(&str, &str)]) -> Process {
    let mut command = project.build_command("run");
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint).env("NO_PROXY", "127.0.0.1").envs(variables.iter().copied());
    let mut host = spawn_ready_host(&mut command);
    let meta = json!({ "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01" });
    project.sql.wait_for_result(project.sql.enqueue(
        "probe",
        json!("count"),
        &format!("meta => {}", quote_literal(meta)),
    ));
    host.send_signal(rustix::process::Signal::TERM);
    assert!(host.wait_for_exit().success());
    host
}

#[test]
fn a_failing_collector_is_logged_without_its_url() {
    let (project, collector) = (Project::with_probe(""), HttpServer::start());
    // Bound and not listening, so it refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    for url in
        [format!("http://{}/?key=hunter2", socket.local_addr().unwrap()), collector.get_url("?status=401&key=hunter2")]
    {
        let host = run_traced_job(&project, &url, &[("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &url)]);
        let failure = host.wait_for_events(LogEvent::SpanExportFailed, 1);
        assert_eq!(failure["level"], "WARN");
        assert_contains_all(get_message(&failure), &["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]);
        assert!(!host.read_log().contains("hunter2"));
    }
}

#[test]
fn the_standard_variables_turn_export_off_or_are_rejected() {
    let (project, collector) = (Project::with_probe(""), HttpServer::start());
    let grpc = ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    for variable in [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")] {
        run_traced_job(&project, &collector.origin, &[variable, grpc]);
    }
    assert_eq!(collector.get_connection_count(), 0);
    let variables = [("OTEL_SDK_DISABLED", "false"), ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"), grpc];
    run_traced_job(&project, &collector.origin, &variables);
    assert_eq!(collector.list_requests().len(), 1);

    for ((name, value), expected) in [
        (grpc, "http/protobuf"),
        (("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json"), "http/protobuf"),
        (("OTEL_TRACES_EXPORTER", "zipkin"), "otlp or none"),
        (("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin["http://".len()..]), "http://"),
    ] {
        let error = project
            .build_command("run")
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.origin)
            .env(name, value)
            .expect_failure();
        assert_contains_all(&error, &[name, expected]);
    }
}

#[test]
fn a_queue_is_listed_while_none_of_its_jobs_is_ready() {
    let project = Project::empty();
    for options in ["queue => 'later', delay => '1 h'", "queue => 'ordered', order_key => 'k'"] {
        project.sql.enqueue("k", json!({}), options);
    }
    assert_contains_all(&project.build_command("queues list").expect_success(), &["default", "later", "ordered"]);
}

#[test]
fn failures_are_grouped_apart_from_their_numbers_except_an_http_status() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    for error in ["HTTP 404 for 17", "HTTP 404 for 2", "HTTP 410 for 2"] {
        sql.wait_for_failure(sql.enqueue("probe", json!({ "fail": error }), ""));
    }
    let causes = sql.fetch_rows(
        "select cause ->> 'cause', cause -> 'jobs' from json_array_elements(wasmill.get_failure_report()) as cause",
    );
    assert_eq!(causes, ["HTTP 404 for #|2", "HTTP 410 for #|1"]);
}
