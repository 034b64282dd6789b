//! A new user's first commands, in an empty directory outside the checkout.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn new_build_try_and_dev_work_and_a_saved_edit_serves_the_next_job() {
    let directory = ProjectDirectory(create_temp_directory());
    directory.build_command("new greet").expect_success();
    assert_contains_all(&directory.build_command("new greet").expect_failure(), &["already exists"]);
    assert_contains_all(&directory.build_command("new ../up").expect_failure(), &["is not a valid plugin name"]);
    assert_eq!(directory.build_command("build").expect_success(), "Built plugins/greet.wasm");
    assert_eq!(
        directory.build_command("try plugins/greet.wasm {\"name\":\"Grace\"}").expect_success(),
        "\"Hello, Grace!\""
    );
    let mut unit_tests = Command::new("cargo");
    unit_tests
        .arg("test")
        .current_dir(directory.path().join("plugins/greet"))
        .env("CARGO_TARGET_DIR", get_guest_target_directory());
    assert!(unit_tests.expect_success().contains("greets_by_name ... ok"));

    let dev = spawn_ready_host(directory.build_command("dev").env("DATABASE_URL", "postgres://ignored.invalid"));
    assert_contains_all(get_message(&dev.wait_for_events(LogEvent::JobResult, 1)), &["\"Hello, Ada!\""]);
    assert_contains_all(&directory.build_command("dev").expect_failure(), &["already running"]);
    let source = directory.path().join("plugins/greet/src/lib.rs");
    let original = fs::read_to_string(&source).unwrap();
    fs::write(&source, "this is not Rust").unwrap();
    dev.wait_for_events(LogEvent::BuildFailed, 1);
    assert_eq!(
        directory.build_command("enqueue greet {\"name\":\"Alan\"} --wait").expect_success(),
        "\"Hello, Alan!\""
    );
    fs::write(&source, original.replace("Hello, {}", "Goodbye, {}")).unwrap();
    dev.wait_for_events(LogEvent::PluginLoaded, 2);
    assert_eq!(
        directory.build_command("enqueue greet {\"name\":\"Alan\"} --wait").expect_success(),
        "\"Goodbye, Alan!\""
    );
}

#[test]
fn the_database_is_private_and_durable_and_stops_with_dev() {
    let directory = ProjectDirectory(create_temp_directory());
    let dev = spawn_ready_host(&mut directory.build_command("dev"));
    let url = directory.read_database_url();
    let settings = "select current_setting('fsync'), current_setting('listen_addresses'), current_setting('unix_socket_directories')";
    assert_eq!(Sql::connect(&url).fetch_text(settings), "on|127.0.0.1|");
    assert!(Sql::try_connect(&url.replace("//postgres:", "//postgres:x")).is_err());
    assert_eq!(directory.path().join(".wasmill").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    directory.build_command("enqueue kept").expect_success();
    dev.stop();
    assert!(Sql::try_connect(&url).is_err());
    assert_contains_all(&directory.build_command("jobs list").expect_failure(), &["no database"]);

    let dev = spawn_ready_host(&mut directory.build_command("dev"));
    assert_contains_all(&directory.build_command("jobs list").expect_success(), &["kept"]);
    dev.send_signal(Signal::KILL);
    wait_until_some("Postgres to stop", || {
        (!directory.path().join(".wasmill/postgres/data/postmaster.pid").exists()).then_some(())
    });
}

#[test]
fn dev_works_for_a_user_who_is_not_root() {
    let directory = ProjectDirectory(create_temp_directory());
    let program = directory.path().join("wasmill");
    // Copied by another process: a descriptor open for writing here would make the file busy.
    Command::new("cp").arg(env!("CARGO_BIN_EXE_wasmill")).arg(&program).expect_success();
    fs::create_dir(directory.path().join("plugins")).unwrap();
    fs::write(directory.path().join("plugins/hello.wasm"), build_guest("hello")).unwrap();
    let build_user_command = |arguments: &str| {
        let mut command = remove_inherited_settings(Command::new(&program));
        command
            .args(arguments.split(' '))
            .current_dir(directory.path())
            .env("HOME", directory.path())
            .env_remove("XDG_CACHE_HOME");
        if rustix::process::geteuid().is_root() {
            chown(directory.path(), Some(65534), None).unwrap();
            command.uid(65534).gid(65534);
        }
        command
    };
    let dev = spawn_ready_host(&mut build_user_command("dev"));
    assert_eq!(build_user_command("enqueue hello {\"name\":\"Ada\"} --wait").expect_success(), "\"Hello, Ada!\"");
    assert!(
        directory.path().join(".wasmill/postgres/data").is_dir()
            && !directory.path().join(".wasmill/postgres").is_symlink()
    );
    dev.stop();
}

/// An HTTPS proxy that responds as GitHub's releases would, and forwards nothing.
fn serve_mock_releases(directory: &Path, checksum: Option<&str>) -> u16 {
    let target = Command::new("rustc").args(["--print", "host-tuple"]).expect_success();
    let name = format!("postgresql-18.1.0-{target}");
    fs::create_dir_all(directory.join(&name).join("bin")).unwrap();
    for program in ["initdb", "postgres"] {
        let path = directory.join(&name).join("bin").join(program);
        fs::write(&path, format!("#!/bin/sh\nexec {} \"$@\"\n", POSTGRES_BIN_DIRECTORY.join(program).display()))
            .unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    Command::new("tar").args(["czf", "archive", &name]).current_dir(directory).expect_success();
    let checksum =
        checksum.map_or_else(|| Command::new("sha256sum").arg(directory.join("archive")).expect_success(), Into::into);
    let build_asset = |suffix: &str| {
        json!({
            "url": "", "id": 1, "node_id": "", "name": format!("{name}.tar.gz{suffix}"), "label": "", "content_type": "",
            "state": "", "size": 1, "download_count": 0, "browser_download_url": format!("https://localhost/archive{suffix}"),
        })
    };
    let releases = json!([{
        "url": "", "assets_url": "", "upload_url": "", "html_url": "", "id": 1, "tag_name": "18.1.0", "name": "",
        "draft": false, "prerelease": false, "assets": [build_asset(""), build_asset(".sha256")],
    }]);
    let responses = [
        ("?page=1&", releases.to_string().into_bytes()),
        ("?page=2&", b"[]".into()),
        ("/archive.sha256", checksum.into_bytes()),
        ("/archive", fs::read(directory.join("archive")).unwrap()),
    ];

    let respond = move |request: &str| responses.iter().find(|(path, _)| request.contains(path)).unwrap().1.clone();
    serve_tls(directory, &["api.github.com", "localhost"], respond)
}

#[test]
fn dev_downloads_postgres_once_and_checks_its_checksum() {
    let directory = ProjectDirectory(create_temp_directory());
    let dev = |checksum: Option<&str>| {
        let proxy = format!("http://127.0.0.1:{}", serve_mock_releases(directory.path(), checksum));
        let mut command = directory.build_command("dev --download-postgres");
        command.env("HTTPS_PROXY", proxy).env("SSL_CERT_FILE", directory.path().join("authority.pem"));
        command
            .env("XDG_DATA_HOME", directory.path())
            .env_remove("NO_PROXY")
            .env_remove("no_proxy")
            .env_remove("GITHUB_TOKEN");
        command
    };
    assert_contains_all(
        &dev(Some(&"0".repeat(64))).expect_failure(),
        &["cannot download Postgres 18", "does not match"],
    );
    let running = spawn_ready_host(&mut dev(None));
    assert_eq!(running.count_events(LogEvent::PostgresDownloadStarted), 1);
    assert_eq!(directory.build_command("enqueue anything").expect_success(), "1");
    running.stop();
}

/// `fakes` names a further unit test. `rejected` has unsupported source lines, each with text that the
/// build error must contain.
fn assert_scripted_plugin_works(
    language: &str,
    [file, fakes]: [&str; 2],
    mut unit_tests: Command,
    rejected: &[(&str, &str)],
) {
    let directory = ProjectDirectory(create_temp_directory());
    directory.build_command(&format!("new greet --lang {language}")).expect_success();
    directory.build_command("build").expect_success();
    assert_eq!(
        directory.build_command("try plugins/greet.wasm {\"name\":\"Grace\"}").expect_success(),
        "\"Hello, Grace!\""
    );
    let plugin = directory.path().join("plugins/greet");
    fs::copy(get_repository_root().join("tests/fakes").join(fakes), plugin.join(fakes)).unwrap();
    assert_contains_all(&unit_tests.current_dir(&plugin).expect_success(), &["greets", "fakes"]);

    let source = plugin.join(file);
    let original = fs::read_to_string(&source).unwrap();
    for (addition, name) in rejected {
        fs::write(&source, format!("{original}\n{addition}\n")).unwrap();
        assert_contains_all(&directory.build_command("build").expect_failure(), &[name, file]);
    }
    assert_contains_all(
        &directory.build_command("build").env("PATH", "").env_remove("WASMILL_TOOLS_DIR").expect_failure(),
        &["plugin needs"],
    );
}

#[test]
fn a_python_plugin_is_scaffolded_built_tried_and_unit_tested() {
    let mut pytest = build_python_command("pytest");
    pytest.arg("-v");
    let rejected = [
        ("def later():\n    import smtplib", "smtplib"),
        ("def later():\n    import numpy", "numpy"),
        ("RATIO = 1 / 0", "handler.py\", line 14"),
    ];
    assert_scripted_plugin_works("python", ["handler.py", "test_fakes.py"], pytest, &rejected);
}

#[test]
fn a_typescript_plugin_is_scaffolded_built_tried_and_unit_tested() {
    let mut npm = Command::new("npm");
    npm.arg("test");
    let rejected = [
        ("import 'node:dgram';", "node:dgram"),
        ("import 'left-out';", "left-out"),
        ("await import(String(Date.now()));", "will not be bundled"),
        ("JSON.parse('{');", "handler.ts:7:"),
    ];
    assert_scripted_plugin_works("js", ["handler.ts", "fakes.test.ts"], npm, &rejected);
}
