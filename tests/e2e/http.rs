//! Handlers' HTTP requests, against mocks on loopback.

use serde_json::{Value, json};

use crate::support::*;

pub fn build_get_action(url: impl Into<String>) -> Value {
    json!({ "http": { "method": "GET", "url": url.into() } })
}

fn create_project_allowing(server: &HttpServer, extra_settings: &str) -> Project<'static> {
    Project::empty().and_capabilities(&format!("[http]\nallow = ['{}']\n{extra_settings}", server.origin))
}

#[test]
fn requests_to_a_granted_origin_share_connections() {
    let server = HttpServer::start();
    let project = create_project_allowing(&server, "");
    let _host = project.start_host("");
    let post = json!({ "http": { "method": "POST", "url": server.get_url("in?status=201"), "headers": { "x-a": "b" }, "body": "héllo" } });
    (0..10).for_each(|_| assert_eq!(project.run_script(json!([post])), json!([201, "6"])));
    let last = server.list_requests().remove(9);
    assert_eq!((&*last.path, &*last.headers["x-a"], &*last.body), ("/in", "b", "héllo".as_bytes()));
    assert!(server.get_connection_count() <= 2);
}

#[test]
fn a_denied_mock_sees_no_connection_directly_by_redirect_or_by_name() {
    let (allowed, denied) = (HttpServer::start(), HttpServer::start());
    let by_name = format!("http://localhost:{}", denied.port);
    let project =
        Project::empty().and_capabilities(&format!("http.allow = ['{}', '{by_name}', 'public']", allowed.origin));
    let _host = project.start_host("");
    let build_redirect = |to: &str| build_get_action(allowed.get_url(&format!("?status=302&location={to}")));
    for request in [build_get_action(&denied.origin), build_redirect(&denied.origin)] {
        assert_contains_all(
            &project.run_failing_script(json!([request])),
            &["capabilities.toml", &format!("allow = [\"{}\"]", denied.origin)],
        );
    }
    for request in [
        build_get_action(&by_name),
        build_redirect(&by_name),
        build_get_action(format!("http://localhost:{}", allowed.port)),
    ] {
        assert_contains_all(
            &project.run_failing_script(json!([request])),
            &["is not a public address", "networks = ["],
        );
    }
    assert_eq!(denied.get_connection_count(), 0);
    assert_eq!(project.run_script(json!([build_redirect("/moved%3Ftext=here")])), json!([200, "here"]));
}

#[test]
fn a_name_may_resolve_to_a_private_address_in_a_granted_network() {
    let server = HttpServer::start();
    let project =
        Project::empty().and_capabilities("[http]\nallow = ['http://localhost:*']\nnetworks = ['127.0.0.0/8']");
    let _host = project.start_host("");
    assert_eq!(
        project.run_script(json!([build_get_action(format!("http://localhost:{}", server.port))])),
        json!([200, "0"])
    );
}

#[test]
fn requests_and_bytes_are_capped() {
    let server = HttpServer::start();
    let project = create_project_allowing(&server, "max_requests = 3\nmax_bytes = '1MiB'");
    let _host = project.start_host("");
    assert_contains_all(
        &project.run_failing_script(json!([{ "repeat": [4, [build_get_action(&server.origin)]] }])),
        &["over 3 HTTP requests", "max_requests = "],
    );
    assert_eq!(server.list_requests().len(), 3);
    assert_contains_all(
        &project.run_failing_script(json!([build_get_action(server.get_url("?kib=2000"))])),
        &["max_bytes = "],
    );
}

#[test]
fn bodies_far_larger_than_the_guests_memory_stream_both_ways() {
    let server = HttpServer::start();
    let settings =
        format!("memory = '8MiB'\nhttp.allow = ['{}']\n[files.scratch]\npath = 'scratch'\nwrite = true", server.origin);
    let project = Project::empty().and_capabilities(&settings);
    std::fs::create_dir(project.get_path("scratch")).unwrap();
    let _host = project.start_host("");
    let copy = json!([{ "copy": { "from": server.get_url("?kib=40000"), "to": server.get_url("sink") } }]);
    assert_eq!(project.run_script(copy), json!("40960000"));
}

#[test]
fn a_credential_reaches_its_own_origin_alone_and_is_never_stored() {
    let (credential_server, other_server) = (HttpServer::start(), HttpServer::start());
    let project = Project::empty().and_capabilities(&format!(
        "[http]\nallow = ['{0}', '{1}']\n[[http.credentials]]\norigin = '{0}'\nheader = 'x-key'\nprefix = 'Key '\nsecret.file = 'secret'",
        credential_server.origin, other_server.origin
    ));
    let _host = project.start_host("");
    project.run_script(json!([build_get_action(
        credential_server.get_url(&format!("?status=307&location={}", other_server.origin))
    )]));
    assert_eq!(credential_server.list_requests()[0].headers["x-key"], format!("Key {SECRET}"));
    assert!(!other_server.list_requests()[0].headers.contains_key("x-key"));
    assert_eq!(
        project.run_script(json!([build_get_action(credential_server.get_url("?echo_header=x-key"))])),
        json!([200, "Key [secret]"])
    );
    project.run_failing_script(json!([{ "http": { "method": "TRACE", "url": credential_server.origin } }]));
    assert_eq!(credential_server.list_requests().len(), 2);
}

#[test]
fn tls_trusts_the_systems_roots_and_nothing_else() {
    let project = Project::empty();
    let port = serve_tls(project.directory.path(), &["localhost"], |_| b"over TLS".to_vec());
    let project = project.and_capabilities("[http]\nallow = ['https://localhost:*']\nnetworks = ['127.0.0.1']");
    let request = json!([build_get_action(format!("https://localhost:{port}"))]);
    let trusting_host =
        spawn_ready_host(project.build_command("run").env("SSL_CERT_FILE", project.get_path("authority.pem")));
    assert_eq!(project.run_script(request.clone()), json!([200, "over TLS"]));
    trusting_host.stop();
    let _host = project.start_host("");
    assert_contains_all(&project.run_failing_script(request), &["certificate"]);
}

#[test]
fn a_silent_server_is_ended_by_the_jobs_timeout() {
    let server = HttpServer::start();
    let project = create_project_allowing(&server, "");
    let _host = project.start_host("");
    let id = project.sql.enqueue(
        "capabilities",
        json!([build_get_action(server.get_url("?wait_ms=600000"))]),
        "timeout => '300 ms', max_attempts => 1",
    );
    assert_contains_all(&project.sql.wait_for_failure(id), &["timeout|"]);
}
