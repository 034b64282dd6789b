//! The HTTP API and its defences.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn jobs_are_enqueued_awaited_and_operated_on() {
    let project = Project::with_probe("");
    let api = Api::start(&mut project.build_command("run"));
    let (status, job) =
        api.send_json("POST /api/jobs", &json!({ "kind": "probe", "args": { "echo": 1 }, "wait_ms": 60_000 }));
    assert_eq!((status, &job["result"], &job["attempts"][0]["outcome"]), (200, &json!(1), &json!("ok")));

    assert_eq!(api.send_json("PUT /api/queues", &json!({ "queue": "q", "paused": true })).0, 204);
    let paused_job = json!({ "kind": "probe", "args": "count", "queue": "q", "tenant": "a", "wait_ms": 1 });
    let ids = [0; 3].map(|_| api.send_json("POST /api/jobs", &paused_job)).map(|(status, job)| {
        assert_eq!(status, 202);
        job["id"].as_i64().unwrap()
    });
    let page = api.get_json("/api/jobs?tenant=a&state=ready&limit=2");
    assert_eq!((&page["jobs"][0]["id"], &page["next"]), (&json!(ids[2]), &json!(ids[1])));
    assert_eq!(api.send_json(&format!("POST /api/jobs/{}/cancel", ids[0]), &Value::Null).1["cancelled"], true);
    assert_eq!(
        api.send_json("POST /api/bulk", &json!({ "action": "cancel", "filter": { "queue": "q" } })).1["jobs"],
        2
    );
    let copy = api.send_json(&format!("POST /api/jobs/{}/retry", ids[0]), &Value::Null).1["id"].as_i64().unwrap();
    api.send_json("PUT /api/queues", &json!({ "queue": "q", "paused": false }));
    assert_eq!(project.sql.wait_for_result(copy), 1);

    for (line, body, expected, expected_text) in [
        ("POST /api/jobs", json!({ "kind": "a b" }), 400, "cannot be the name"),
        ("POST /api/jobs", json!({ "kind": "a", "quue": "q" }), 422, "quue"),
        ("POST /api/jobs", json!({ "kind": "a", "args": "x".repeat(8 << 20) }), 400, "limit"),
        ("POST /api/bulk", json!({ "action": "delete", "filter": {} }), 400, "give either"),
        ("POST /api/bulk", json!({ "action": "delete", "ids": vec![0; 530_000] }), 413, "limit of 1 MiB"),
        ("POST /api/jobs", json!({ "kind": "a", "args": "x".repeat(9 << 20) }), 413, "limit of 9 MiB"),
        ("GET /api/jobs/999", Value::Null, 404, "no job 999"),
    ] {
        let (status, response) = api.send_json(line, &body);
        assert_eq!(status, expected, "{response}");
        assert_contains_all(response["error"].as_str().unwrap(), &[expected_text]);
    }
}

#[test]
fn text_that_postgres_would_store_under_another_name_is_rejected() {
    let project = Project::empty();
    let api = Api::start(&mut project.build_command("run"));
    let assert_rejected = |line: &str, body: Value, expected: &[&str]| {
        let (status, response) = api.send_json(line, &body);
        assert_eq!(status, 400, "{line} {body}: {response}");
        assert_contains_all(response["error"].as_str().unwrap(), expected);
    };
    for field in ["kind", "queue", "tenant", "run_at", "order_key", "limit_key", "unique_key", "args", "meta"] {
        for text in ["a\0b", "a\\\0"] {
            let mut job = json!({ "kind": "k" });
            job[field] = json!(text);
            assert_rejected("POST /api/jobs", job, &[field, "NUL"]);
        }
    }
    assert_rejected("POST /api/bulk", json!({ "action": "cancel", "filter": { "tenant": "a\0" } }), &["filter", "NUL"]);
    assert_rejected("PUT /api/queues", json!({ "queue": "a\0", "paused": true }), &["queue", "NUL"]);
    assert_rejected("PUT /api/queues", json!(["a\0", true]), &["body", "NUL"]);
    for (path, expected) in [
        ("jobs?limit=1&tenant=a%00b", ["tenant", "NUL"]),
        ("schedules?tenant=%00", ["tenant", "NUL"]),
        ("jobs?queue=caf%E9", ["queue", "UTF-8"]),
        ("jobs/1%00", ["path", "NUL"]),
    ] {
        assert_rejected(&format!("GET /api/{path}"), Value::Null, &expected);
    }
    assert_eq!(project.sql.fetch_int("select count(*) from wasmill.jobs"), 0);

    for (tenant, encoded) in [(r"a\u0000", "a%5Cu0000"), ("a\u{FFFD}%00", "a%EF%BF%BD%2500")] {
        assert_eq!(api.send_json("POST /api/jobs", &json!({ "kind": "k", "tenant": tenant })).0, 202);
        assert_eq!(api.get_json(&format!("/api/jobs?tenant={encoded}"))["jobs"][0]["tenant"], tenant);
    }
}

#[test]
fn tokens_names_and_origins_are_checked() {
    let project = Project::empty();
    assert_contains_all(
        &project.build_command(&format!("run --http {}", find_free_port())).expect_failure(),
        &["WASMILL_OPERATOR_TOKEN"],
    );
    let api = Api::start(&mut project.build_command("run --http-host jobs.example.com"));
    assert_contains_all(get_message(&api.host.wait_for_events(LogEvent::HttpServerStarted, 1)), &["http://127.0.0.1:"]);
    let get_status = |line: &str, token: &str, headers: &[(&str, &str)]| {
        let request = api.build_request(line).bearer_auth(token);
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().unwrap().status()
    };
    for (path, methods) in api.get_json("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{id}", "1"));
            assert_eq!(get_status(&line, "wrong", &[]) == 401, operation.get("security").is_none(), "{line}");
            assert_eq!(get_status(&line, READ_TOKEN, &[]) == 403, method != "get", "{line}");
        }
    }
    for (header, expected) in [
        (("host", "rebound.example.net"), 403),
        (("host", "JOBS.example.com:443"), 200),
        (("origin", "https://other.example.net"), 403),
        (("origin", "null"), 403),
        (("origin", &api.origin), 200),
    ] {
        assert_eq!(get_status("GET /api/access", OPERATOR_TOKEN, &[header]), expected, "{header:?}");
    }
    let page = api.build_request("GET /").send().unwrap();
    assert_contains_all(page.headers()["content-security-policy"].to_str().unwrap(), &["default-src 'self'"]);
}

#[test]
fn schemathesis_finds_nothing_that_disagrees_with_the_openapi_document() {
    let project = Project::with_probe("");
    let api = Api::start(&mut project.build_command("run"));
    project.sql.wait_for_failure(project.sql.enqueue("probe", json!({ "fail": "no" }), "tenant => 'a'"));
    project.sql.fetch_rows("select wasmill.schedule('s', '@daily', 'probe'), wasmill.set_limit('kind', 'k', 1, 1)");
    // Waiting for a kind that nobody serves would take a minute each time.
    let mut document = api.get_json("/openapi.json");
    document["components"]["schemas"]["NewJob"]["properties"].as_object_mut().unwrap().remove("wait_ms");
    std::fs::write(project.get_path("openapi.json"), document.to_string()).unwrap();

    let mut schemathesis = project.configure_command(build_python_command("schemathesis"));
    schemathesis.args([
        "run",
        "openapi.json",
        "--url",
        &api.origin,
        "--seed",
        "1",
        "--max-examples",
        "25",
        "--no-color",
    ]);
    // A schema cannot say which jobs exist, or which options exclude each other.
    schemathesis.args(["--phases", "examples,coverage,fuzzing", "--exclude-checks", "positive_data_acceptance"]);
    schemathesis
        .args(["--header", &format!("Authorization: Bearer {OPERATOR_TOKEN}")])
        .env("NO_PROXY", "127.0.0.1")
        .expect_success();
}
