//! Everything in `examples/`.

#[path = "../../examples/producers/with_sqlx.rs"]
mod with_sqlx;

use std::fs;

use serde_json::json;
use sqlx::Connection;

use crate::support::*;

fn enqueue_example(project: &Project, kind: &str, replacements: &[(&str, &str)]) -> Vec<i64> {
    let script = read_source(&format!("examples/{kind}/enqueue.sql"));
    let script = replacements.iter().fold(script, |script, (old, new)| script.replace(old, new));
    project.sql.fetch_rows(&script).iter().filter_map(|id| id.parse().ok()).collect()
}

#[test]
fn each_producers_job_commits_with_its_order_or_not_at_all() {
    let project = Project::empty();
    project.deploy("hello.wasm", build_guest("hello"));
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.fetch_rows(&read_source("examples/producers/orders.sql"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for cents in [0, 100] {
        let mut psycopg = build_python_command("python");
        psycopg.arg(get_repository_root().join("examples/producers/with_psycopg.py"));
        for (name, script) in
            [("psycopg", psycopg), ("O'Node", build_node_command("examples/producers/with_node_postgres.js"))]
        {
            let output = project.configure_command(script).args([name, &cents.to_string()]).output().unwrap();
            assert_eq!(output.status.success(), cents > 0, "{output:?}");
        }
        let order_result = runtime.block_on(async {
            with_sqlx::place_order(&mut sqlx::PgConnection::connect(&project.url).await?, "sqlx", cents).await
        });
        assert_eq!(order_result.is_ok(), cents > 0);
    }
    sql.fetch_rows(&read_source("examples/producers/with_trigger.sql"));
    sql.fetch_error("insert into orders (customer, cents) values ('lost', 1), ('lost', 0)");
    sql.fetch_rows("insert into orders (customer, cents) values ('trigger', 1)");
    sql.wait_until_all_finished();
    assert_eq!(
        sql.fetch_rows("select result #>> '{}' from wasmill.jobs order by id"),
        ["psycopg", "O'Node", "sqlx", "trigger"].map(|name| format!("Hello, {name}!"))
    );
}

#[test]
fn a_webhook_passes_the_reference_verifier_and_failures_are_distinguished() {
    let (project, server) = (Project::empty(), HttpServer::start());
    let (sql, _host) = (&project.sql, project.start_example_host("webhook", &[("public", &server.origin)], ""));
    let id = enqueue_example(&project, "webhook", &[("https://customer.example.com", &server.origin)])[0];
    assert_eq!(sql.wait_for_result(id), json!({ "status": 200 }));
    let RecordedRequest { headers, body, .. } = server.list_requests().remove(0);
    let build_verify_command = |body: &str| {
        let script = "import json, sys, standardwebhooks as s; _, key, body, headers = sys.argv; \
                      print(s.Webhook(key).verify(body, json.loads(headers))['data']['to'])";
        let mut python = build_python_command("python");
        python.args(["-c", script, SIGNING_KEY, body, &json!(headers).to_string()]);
        python
    };
    let body = String::from_utf8(body).unwrap();
    assert_eq!(build_verify_command(&body).expect_success(), "Zoë");
    assert_contains_all(&build_verify_command(&body.replace('7', "8")).expect_failure(), &["WebhookVerificationError"]);

    let enqueue_webhook =
        |query: &str| sql.enqueue("webhook", json!({ "url": server.get_url(query), "payload": {} }), "");
    assert_contains_all(&sql.wait_for_failure(enqueue_webhook("?status=410")), &["410"]);
    for status in [301, 401, 404] {
        let id = enqueue_webhook(&format!("?status={status}"));
        sql.wait_until(&format!("exists (select from wasmill.attempts where job_id = {id})"));
        assert_contains_all(&sql.list_attempts(id, "error")[0], &[&format!("HTTP {status}")]);
        sql.wait_until(&format!("exists (select from wasmill.jobs where id = {id} and state = 'scheduled')"));
    }
    let delayed_id = enqueue_webhook("?status=429&retry_after=600");
    sql.wait_for_state(delayed_id, "scheduled");
    assert_eq!(sql.get_job(delayed_id, "run_at - now() between '9 min' and '10 min'"), "t");
}

#[test]
fn clones_of_one_database_send_different_webhook_ids() {
    let server = HttpServer::start();
    // Each project's database is a clone of one template.
    let job_ids = [Project::empty(), Project::empty()].map(|project| {
        let _host = project.start_example_host("webhook", &[("public", &server.origin)], "");
        let id = project.sql.enqueue("webhook", json!({ "url": server.get_url(""), "payload": {} }), "");
        project.sql.wait_for_result(id);
        id
    });
    let requests = server.list_requests();
    assert_eq!(job_ids[0], job_ids[1]);
    assert_ne!(requests[0].headers["webhook-id"], requests[1].headers["webhook-id"]);
}

#[test]
fn the_webhook_example_rejects_a_private_address() {
    let (project, server) = (Project::empty(), HttpServer::start());
    let _host = project.start_example_host("webhook", &[], "");
    let id = enqueue_example(&project, "webhook", &[("https://customer.example.com", &server.origin)])[0];
    assert_contains_all(&project.sql.wait_for_failure(id), &["webhook.toml"]);
    assert_eq!(server.get_connection_count(), 0);
}

#[test]
fn a_spreadsheets_csv_imports_whole_or_names_its_invalid_line() {
    let project = Project::empty();
    let (sql, _host) = (&project.sql, project.start_example_host("csv_import", &[], ""));
    fs::copy(get_repository_root().join("examples/csv_import/contacts.csv"), project.get_path("uploads/contacts.csv"))
        .unwrap();
    let id = enqueue_example(&project, "csv_import", &[])[0];
    assert_eq!(sql.wait_for_result(id), json!({ "rows": 2 }));
    assert_eq!(sql.get_job(id, "progress -> 'done' = progress -> 'total'"), "t");
    let imported = ["ada@example.com|Lovelace; Ada|36", "zoe@example.com|Zoë|"];
    assert_eq!(sql.fetch_rows("select * from contacts order by email"), imported);

    let valid_rows = "a@example.com,1\n".repeat(50_000);
    fs::write(project.get_path("uploads/contacts.csv"), format!("email,age\n{valid_rows}b@example.com,old\n")).unwrap();
    assert_contains_all(
        &sql.wait_for_failure(enqueue_example(&project, "csv_import", &[])[0]),
        &["line 50002", "\"old\""],
    );
    assert_eq!(sql.fetch_rows("select * from contacts order by email"), imported);
}

#[test]
fn a_twelve_megapixel_photo_is_rotated_within_the_default_limits() {
    let project = Project::empty();
    let (sql, _host) = (&project.sql, project.start_example_host("thumbnail", &[], ""));
    fs::write(project.get_path("originals/photo.jpg"), generate_photo(4000, 3000, 6)).unwrap();
    enqueue_example(&project, "thumbnail", &[]).into_iter().for_each(|id| drop(sql.wait_for_result(id)));
    let enqueue_thumbnail = |source: &str, destination: &str| {
        sql.enqueue("thumbnail", json!({ "source": source, "destination": destination, "width": 40 }), "")
    };
    for (thumbnail, copy) in [("large/photo.png", "a.png"), ("small/photo.webp", "b.webp")] {
        fs::copy(project.get_path("thumbnails").join(thumbnail), project.get_path("originals").join(copy)).unwrap();
        sql.wait_for_result(enqueue_thumbnail(copy, &format!("{copy}.jpg")));
    }
    for (name, size) in [("large/photo.png", 400), ("small/photo.webp", 64), ("a.png.jpg", 40), ("b.webp.jpg", 40)] {
        let image = image::open(project.get_path("thumbnails").join(name)).unwrap().into_rgb8();
        assert_eq!(image.dimensions(), (size * 3 / 4, size));
        assert_eq!([2, image.width() - 3].map(|x| image[(x, 2)][0] > 200), [false, true], "{name}");
    }
    fs::write(project.get_path("originals/text.jpg"), "not an image").unwrap();
    assert_contains_all(
        &sql.wait_for_failure(enqueue_thumbnail("text.jpg", "x.jpg")),
        &["not a valid JPEG, PNG or WebP"],
    );
    assert_contains_all(&sql.wait_for_failure(enqueue_thumbnail("a.png", "../x.jpg")), &["../x.jpg"]);
}

#[test]
fn a_report_is_rendered_and_delivered_on_its_schedule_and_on_demand() {
    let (project, server) = (Project::empty(), HttpServer::start());
    let replacements = [("https://reports.example.com", &*server.origin), ("0 8 * * mon", "* * * * * *")];
    let _host = project.start_example_host("report", &replacements, "");
    let report = wait_until_some("a scheduled report", || server.list_requests().pop());
    assert_eq!(report.headers["authorization"], "Bearer report-token");
    assert_contains_all(
        &String::from_utf8(report.body).unwrap(),
        &["<td>Nuts &amp; bolts</td><td>22.50</td></tr>\n<tr><td>Glue</td><td>3.00</td>"],
    );
    assert_eq!(project.sql.wait_for_result(enqueue_example(&project, "report", &[])[0])["status"], 200);
}

#[test]
fn a_report_prints_the_digits_from_postgres_and_null_as_nothing() {
    let (project, server) = (Project::empty(), HttpServer::start());
    let statement = "[sql.statements]
        figures = 'select 22.50::numeric(12,2) as price, 12345678901234567.89 as big, null::text as note, $rate::numeric as rate'";
    let replacements = [
        ("https://reports.example.com", &*server.origin),
        ("[sql.statements]", statement),
        (r#"["sales"]"#, "['sales', 'figures']"),
        (
            "<table>",
            "{% for row in figures %}[{{ row.price }}|{{ row.big }}|{{ row.note }}|{{ row.rate }}]{% endfor %}",
        ),
    ];
    let _host = project.start_example_host("report", &replacements, "");
    let id = project.sql.fetch_int(
        "select wasmill.enqueue('report', jsonb_build_object('tick', now(), 'rate', 0.12345678901234567890))",
    );
    project.sql.wait_for_result(id);
    let body = String::from_utf8(server.list_requests().remove(0).body).unwrap();
    assert_contains_all(&body, &["[22.50|12345678901234567.89||0.12345678901234567890]"]);
}
