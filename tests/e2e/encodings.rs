//! Databases whose encoding is not UTF-8.

use serde_json::json;

use crate::support::*;

fn create_project(encoding: &str) -> Project<'static> {
    let postgres = Postgres::shared();
    let database = postgres.create_database(&format!("template template0 encoding '{encoding}' locale 'C'"));
    let project = Project::in_database(postgres, database).and_probe("");
    project.build_command("migrate").expect_success();
    project
}

#[test]
fn text_that_cannot_be_sent_as_utf8_is_rejected() {
    for (encoding, byte) in [("SQL_ASCII", "e9"), ("WIN1252", "81")] {
        let project = create_project(encoding);
        let text = format!("convert_from('\\x{byte}', '{encoding}')");
        for call in [
            "enqueue('probe', to_jsonb(TEXT))",
            "enqueue('probe', tenant => TEXT)",
            "enqueue('probe', queue => TEXT)",
            "enqueue('probe', meta => to_jsonb(TEXT))",
            "enqueue_many('probe', array[to_jsonb(TEXT)])",
            "schedule('s', '@daily', 'probe', to_jsonb(TEXT))",
            "pause(TEXT)",
        ] {
            let error = project.sql.fetch_error(&format!("select wasmill.{}", call.replace("TEXT", &text)));
            assert_contains_all(&error, &["cannot be converted", encoding]);
        }
        let _host = project.start_host("");
        assert_eq!(
            project.sql.wait_for_result(project.sql.enqueue("probe", json!({ "echo": "é" }), "tenant => 'é'")),
            "é"
        );
    }
}

#[test]
fn migrate_cancels_stored_jobs_whose_text_would_fail_every_claim() {
    let project = create_project("SQL_ASCII");
    let sql = &project.sql;
    let [bad, good] = [0, 1].map(|_| sql.enqueue("probe", json!("count"), ""));
    sql.fetch_rows(&format!("update wasmill.job set args = convert_from('\\x22e922', 'SQL_ASCII') where id = {bad}"));
    assert_contains_all(&project.build_command("migrate").expect_success(), &["cannot be converted to UTF-8: 1."]);
    let _host = project.start_host("");
    sql.wait_for_result(good);
    assert_eq!(sql.get_job(bad, "state"), "cancelled");
}

#[test]
fn a_log_with_a_character_that_the_encoding_lacks_is_escaped_and_the_job_succeeds() {
    let project = create_project("LATIN1");
    // The args cannot hold the character either.
    let project = project.and_capabilities("[config]\nmood = '😀'");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let id = sql.enqueue("capabilities", json!([{ "log_config": null }, { "echo": 7 }]), "");
    assert_eq!(sql.wait_for_result(id), 7);
    assert_contains_all(&sql.list_attempts(id, "logs")[0], &["\\u{1f600}"]);
}

#[test]
fn a_long_error_is_listed_without_splitting_a_character() {
    let project = create_project("SQL_ASCII");
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command("run")));
    sql.wait_for_failure(sql.enqueue("probe", json!({ "fail": format!("x{}", "é".repeat(400)) }), ""));
    assert_contains_all(&project.build_command("jobs list --json").expect_success(), &["xéé"]);
    assert_contains_all(&api.get_text("/api/failures"), &["xéé"]);
}
