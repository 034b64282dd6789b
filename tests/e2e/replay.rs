//! `wasmill try --job`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_replay_sends_requests_and_writes_files_only_with_flags() {
    let (project, server) = (Project::empty(), HttpServer::start());
    fs::create_dir(project.get_path("output")).unwrap();
    let project = project.and_capabilities(&format!(
        "http.allow = ['{}']\nfiles.output = {{ path = 'output', write = true }}",
        server.origin
    ));
    let request = json!([{ "http": { "method": "POST", "url": server.get_url("charge") } }]);
    let request_job = project.sql.enqueue("capabilities", request.clone(), "");
    let write_job = project.sql.enqueue("capabilities", json!([{ "write": ["output", "receipt", "new"] }]), "");
    let read_job = project.sql.enqueue("capabilities", json!([{ "read": ["output", "receipt"] }]), "");
    fs::write(project.get_path("output/receipt"), "old").unwrap();

    assert_contains_all(
        &project.build_command(&format!("try --job {request_job} --allow-file-writes")).expect_failure(),
        &["Add --allow-http"],
    );
    assert_contains_all(
        &project.build_command(&format!("try --job {write_job} --allow-http")).expect_failure(),
        &["Add --allow-file-writes"],
    );
    assert_eq!(
        (server.get_connection_count(), project.build_command(&format!("try --job {read_job}")).expect_success()),
        (0, "\"old\"".into())
    );

    project.build_command(&format!("try --job {request_job} --allow-http")).expect_success();
    project.build_command(&format!("try --job {write_job} --allow-file-writes")).expect_success();
    assert_eq!(
        (server.list_requests().len(), fs::read_to_string(project.get_path("output/receipt")).unwrap()),
        (1, "new".into())
    );
    project.build_command("try plugins/capabilities.wasm").arg(request.to_string()).expect_success();
    assert_eq!(server.list_requests().len(), 2);
}

#[test]
fn a_replay_has_the_stored_depth_and_idempotency_key() {
    let project = Project::empty().and_capabilities("children = { kinds = ['capabilities'], max_depth = 1 }");
    let host = project.start_host("");
    let spawn = |args: Value| json!([{ "spawn": { "kind": "capabilities", "args": args } }]);
    let parent_id = project.sql.enqueue("capabilities", spawn(spawn(json!([]))), "");
    let context_id = project.sql.enqueue("capabilities", json!([{ "context": null }]), "");
    project.sql.wait_until_all_finished();
    host.stop();
    let child_id = project.sql.fetch_int(&format!("select id from wasmill.jobs where parent_id = {parent_id}"));
    assert_contains_all(
        &project.build_command(&format!("try --job {child_id}")).expect_failure(),
        &["jobs nest at most 1 deep"],
    );
    project.build_command(&format!("try --job {parent_id}")).expect_success();
    let context: Value =
        serde_json::from_str(&project.build_command(&format!("try --job {context_id}")).expect_success()).unwrap();
    assert_eq!(context["key"], project.sql.wait_for_result(context_id)["key"]);
}

#[test]
fn a_replay_uses_the_directory_variables_and_needs_only_the_secrets_that_it_reads() {
    let project = Project::empty().and_capabilities(
        "secrets.token.env = 'UNSET_TOKEN'\nsql.statements.one = 'select 1'\n\
         http.credentials = [{ origin = 'http://127.0.0.1:1', header = 'x-key', secret.env = 'UNSET_TOKEN' }]",
    );
    fs::remove_file(project.get_path("secret")).unwrap();
    fs::rename(project.get_path("plugins"), project.get_path("deployed")).unwrap();
    let build_replay = |script| {
        let mut command = project
            .build_command(&format!("try --allow-http --job {}", project.sql.enqueue("capabilities", script, "")));
        command.env("WASMILL_PLUGINS", "deployed");
        command
    };
    assert_eq!(build_replay(json!([{ "echo": 1 }])).expect_success(), "1");
    assert!(project.get_path("cache").is_dir());
    assert_contains_all(&build_replay(json!([{ "secret": "token" }])).expect_failure(), &["cannot read $UNSET_TOKEN"]);
    assert_contains_all(&build_replay(json!([{ "query": ["one", {}] }])).expect_failure(), &["cannot read secret"]);
}
