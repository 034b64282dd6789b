//! Deploying by writing files into the plugin directory.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::*;

fn run_job(project: &Project) -> Value {
    project.sql.wait_for_result(project.sql.enqueue("kind", json!({}), ""))
}

fn wait_for_version(project: &Project, expected: u32) {
    wait_until(&format!("version {expected}"), || run_job(project), |result| *result == expected);
}

fn start_host_with_version_1() -> (Project<'static>, Process) {
    let project = Project::empty();
    project.deploy("kind.wasm", build_constant_guest("1"));
    let host = project.start_debug_host("");
    (project, host)
}

#[test]
fn a_running_job_finishes_on_its_version_while_the_next_gets_the_new_one() {
    let project = Project::empty();
    project.deploy("kind.wasm", build_guest("probe"));
    let (sql, _host) = (&project.sql, project.start_host(""));
    let running = sql.enqueue("kind", json!([{ "sleep_ms": 3000 }, { "echo": "old" }]), "");
    sql.wait_for_state(running, "running");
    project.deploy("kind.wasm", build_constant_guest("2"));
    let first_version = sql.fetch_text("select version from wasmill.plugins");
    sql.wait_until(&format!("version <> '{first_version}' from wasmill.plugins"));
    assert_eq!(run_job(&project), 2);
    assert_eq!(sql.wait_for_result(running), "old");
}

#[test]
fn settings_are_added_changed_and_removed_while_running_and_so_are_plugins() {
    let (project, host) = start_host_with_version_1();
    let sql = &project.sql;
    project.deploy("kind.toml", "\u{feff}# tiny\r\n\r\nfuel = 1\r\nmax_attempts = 1\r\n");
    sql.wait_until("settings ->> 'fuel' = '1' from wasmill.plugins");
    assert_contains_all(&sql.wait_for_failure(sql.enqueue("kind", json!({}), "")), &["out_of_fuel"]);
    fs::remove_file(project.get_path("plugins/kind.toml")).unwrap();
    sql.wait_until("settings ->> 'fuel' <> '1' from wasmill.plugins");
    assert_eq!(run_job(&project), 1);
    assert_eq!(host.count_events(LogEvent::CompileStarted), 1);

    fs::remove_file(project.get_path("plugins/kind.wasm")).unwrap();
    sql.wait_until("count(*) = 0 from wasmill.plugins");
    let waiting = sql.enqueue("kind", json!({}), "");
    project.deploy("sentinel.wasm", build_constant_guest("2"));
    sql.wait_for_result(sql.enqueue("sentinel", json!({}), ""));
    assert_eq!(sql.get_job(waiting, "state, attempt"), "ready|0");
    project.deploy("kind.wasm", build_constant_guest("3"));
    assert_eq!(sql.wait_for_result(waiting), 3);
}

#[test]
fn an_invalid_file_is_rejected_with_a_fix_and_uses_no_attempts() {
    let project = Project::empty();
    let (valid_component, wat) = (build_constant_guest("1"), |text: &str| wat::parse_str(text).unwrap());
    let build_importing_component = |name: &str| {
        let text = format!(
            r#"(component (import "{name}" (instance (export "f" (func)))) (instance $h) (export "wasmill:job/handler@1.0.0" (instance $h)))"#
        );
        wat(&text)
    };
    let wrong_type = r#"(component (instance $h) (export "wasmill:job/handler@1.0.0" (instance $h)))"#;
    let cases: [(&str, Vec<u8>, &str, &[&str]); 12] = [
        ("empty", vec![], "", &["is empty"]),
        ("truncated", build_guest("hello")[..5000].into(), "", &["is truncated", "Copy it again"]),
        ("text", b"<html>404</html>".into(), "", &["not WebAssembly", "wasmill build"]),
        ("module", wat("(module)"), "", &["core WebAssembly module", "wasm32-wasip2"]),
        ("world", wat("(component)"), "", &["wrong world", "#[wasmill_sdk::handler]"]),
        (
            "imports",
            build_importing_component("acme:shell/exec"),
            "",
            &["does not provide: acme:shell/exec", "Remove the code"],
        ),
        ("signature", wat(wrong_type), "", &["handler is not wasmill:job/handler@1.0.0", "SDK"]),
        (
            "misspelt",
            valid_component.clone(),
            "\ntimout = '1s'",
            &["misspelt.toml: line 2", "unknown setting `timout`", "`timeout`"],
        ),
        ("unitless", valid_component.clone(), "memory = 64", &["Specify a unit"]),
        ("negative", valid_component.clone(), "fuel = -1", &["negative.toml: line 1"]),
        (
            "undersized",
            valid_component.clone(),
            "memory = '128KiB'",
            &["starts with 256.0 KiB", "Raise `memory` in undersized.toml"],
        ),
        ("bad name", valid_component.clone(), "", &["Rename it"]),
    ];
    for (kind, wasm, toml, _) in &cases {
        project.deploy(&format!("{kind}.wasm"), wasm);
        project.deploy(&format!("{kind}.toml"), toml);
        let _ = project.sql.try_fetch_rows(&format!("select wasmill.enqueue('{kind}')"));
    }
    fs::File::create(project.get_path("plugins/huge.wasm")).unwrap().set_len(257 << 20).unwrap();
    let host = project.start_debug_host("");
    let get_error = |kind: &str| {
        project.sql.fetch_text(&format!("select error from wasmill.plugins where kind = '{kind}' and version is null"))
    };
    cases.iter().for_each(|(kind, _, _, expected)| assert_contains_all(&get_error(kind), expected));
    assert_contains_all(&get_error("huge"), &["over the limit of 256.0 MiB"]);
    assert_contains_all(
        &project.build_command("plugins list").expect_success(),
        &["rejected", "unknown setting `timout`"],
    );
    host.wait_for_plugin_recheck();
    assert_eq!(host.count_events(LogEvent::PluginRejected), cases.len() + 1);
    project.deploy("empty.wasm", &valid_component);
    project.sql.wait_for_result(project.sql.fetch_int("select id from wasmill.jobs where kind = 'empty'"));
    assert_eq!(
        project.sql.fetch_rows("select distinct state, attempt from wasmill.jobs where kind <> 'empty'"),
        ["ready|0"]
    );
}

#[test]
fn the_last_good_version_serves_through_a_slow_write_garbage_and_a_restart() {
    let (project, host) = start_host_with_version_1();
    let mut file = fs::File::create(project.get_path("plugins/kind.wasm")).unwrap();
    let new = build_constant_guest("2");
    for chunk in new[..new.len() - 30].chunks(60) {
        file.write_all(chunk).unwrap();
        sleep_ms(60);
        assert_eq!(run_job(&project), 1);
    }
    project.deploy("kind.wasm", "garbage");
    host.wait_for_rejection("not WebAssembly");
    assert_eq!(run_job(&project), 1);
    host.stop();

    let host = project.start_debug_host("");
    assert_eq!(run_job(&project), 1);
    assert_eq!(host.count_events(LogEvent::CompileStarted), 1, "only the garbage is compiled");
    assert_contains_all(&project.build_command("plugins list").expect_success(), &["serving its last good version"]);
    project.deploy("kind.wasm", build_constant_guest("1"));
    project.sql.wait_until("error is null from wasmill.plugins");
}

#[test]
fn twenty_renames_under_load_end_on_the_last_and_fail_no_job() {
    let (project, _host) = start_host_with_version_1();
    for version in 2..=21 {
        project.sql.enqueue_many("kind", json!({}), 200, "");
        project.deploy("kind.wasm", build_constant_guest(&version.to_string()));
        sleep_ms(version * 3);
    }
    wait_for_version(&project, 21);
    project.sql.wait_until_all_finished();
    assert_eq!(project.sql.fetch_rows("select distinct outcome from wasmill.attempts"), ["ok"]);
    assert_eq!(run_job(&project), 21);
}

#[test]
fn a_config_map_is_swapped_twice() {
    let project = Project::empty();
    let plugins = project.get_path("plugins");
    let swap_version = |version: u32| {
        fs::create_dir(plugins.join(format!("..v{version}"))).unwrap();
        fs::write(plugins.join(format!("..v{version}/kind.wasm")), build_constant_guest(&version.to_string())).unwrap();
        symlink(format!("..v{version}"), plugins.join("..data_tmp")).unwrap();
        fs::rename(plugins.join("..data_tmp"), plugins.join("..data")).unwrap();
        let _ = fs::remove_dir_all(plugins.join(format!("..v{}", version - 1)));
    };
    swap_version(1);
    symlink("..data/kind.wasm", plugins.join("kind.wasm")).unwrap();
    let _host = project.start_host("");
    for version in [2, 3] {
        swap_version(version);
        wait_for_version(&project, version);
    }
    assert_eq!(project.sql.fetch_rows("select kind from wasmill.plugins"), ["kind"]);
}

#[test]
fn changes_load_without_file_events() {
    let (project, _host) = start_host_with_version_1();
    // The watch stays on the old directory, so the new one produces no file events.
    fs::rename(project.get_path("plugins"), project.get_path("old")).unwrap();
    // The fault: the directory is missing for longer than the scan interval.
    sleep_ms(1200);
    assert_eq!(run_job(&project), 1);
    fs::create_dir(project.get_path("plugins")).unwrap();
    for version in [2, 3] {
        project.deploy("kind.wasm", build_constant_guest(&version.to_string()));
        wait_for_version(&project, version);
    }
}

#[test]
fn reading_touching_and_restarting_compile_nothing() {
    let (project, host) = start_host_with_version_1();
    let path = project.get_path("plugins/kind.wasm");
    fs::read(&path).unwrap();
    fs::File::open(&path).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
    host.wait_for_plugin_recheck();
    assert_eq!([host.count_events(LogEvent::CompileStarted), host.count_events(LogEvent::PluginLoaded)], [1, 1]);
    host.stop();
    let host = project.start_debug_host("");
    assert_eq!(host.count_events(LogEvent::CompileStarted), 0);
    project.deploy("kind.wasm", build_constant_guest("2"));
    host.wait_for_events(LogEvent::CompileStarted, 1);
}

#[test]
fn five_hundred_reloads_leak_no_memory_or_descriptors() {
    let (project, host) = start_host_with_version_1();
    let reload_versions = |versions: std::ops::Range<usize>| {
        for version in versions {
            project.deploy("kind.wasm", build_constant_guest(&version.to_string()));
            host.wait_for_events(LogEvent::PluginLoaded, version);
            assert_eq!(run_job(&project), version);
        }
        let mappings = fs::read_to_string(host.get_proc_path("maps")).unwrap().lines().count();
        (host.get_memory_mib("VmRSS"), mappings, fs::read_dir(host.get_proc_path("fd")).unwrap().count())
    };
    let (early, late) = (reload_versions(2..200), reload_versions(200..502));
    assert!(late.0 < early.0 + 16.0 && late.1 < early.1 + 60 && late.2 < early.2 + 8, "{early:?} grew to {late:?}");
    let cache = fs::read_dir(project.get_path("cache")).unwrap().next().unwrap().unwrap().path();
    assert!(fs::read_dir(cache).unwrap().count() < 30);
}

#[test]
fn a_component_that_compiles_too_slowly_is_rejected_once_while_jobs_keep_running() {
    let (project, host) = start_host_with_version_1();
    host.stop();
    let body =
        "(if (local.get 0) (then (local.set 0 (i32.div_u (i32.load (local.get 0)) (local.get 0)))))".repeat(2000);
    project.deploy("slow.wasm", build_wat_guest("1", &format!("(func (param i32) {body})").repeat(60), ""));
    let host = Process::spawn_with_json_log(
        project.build_command("run --compile-timeout 300ms").env("WASMILL_LOG", "wasmill=debug"),
    );
    assert_eq!(run_job(&project), 1);
    host.wait_for_rejection("compilation timed out after 300ms");
    host.wait_for_plugin_recheck();
    assert_eq!([LogEvent::CompileStarted, LogEvent::PluginRejected].map(|event| host.count_events(event)), [1, 1]);
}
