//! Creates the data for `tests/browser/dashboard.test.js`, which drives Chromium.

use serde_json::json;

use crate::support::*;

#[test]
fn the_dashboard_works_in_chromium() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let project = Project::with_probe("").and_capabilities("children.kinds = ['capabilities']");
    project.deploy("broken.wasm", "not WebAssembly");
    let (sql, api) = (&project.sql, Api::start(&mut project.build_command("run")));
    let other = Project::empty().and_probe("fuel = 1_000_000_000");
    let _host_with_other_settings = other.start_host(&format!("--database-url {} --queue other", project.url));

    let script = json!([
        { "log": MARKUP }, { "step": ["charge", [{ "echo": MARKUP }]] }, { "fail_attempts": 1 }, { "progress": [3, 4_000_000_000_000_000_u64] },
        { "spawn": { "kind": "capabilities", "args": [] } }, { "spawn": { "kind": "capabilities", "args": [], "after": [0] } },
        { "echo": 9_007_199_254_740_993_u64 },
    ]);
    let job = sql.enqueue("capabilities", script, &format!("tenant => '{MARKUP}'"));
    (0..3).for_each(|n| _ = sql.enqueue("probe", json!({ "fail": format!("{MARKUP} {n}") }), "tenant => 'acme'"));
    sql.wait_until_all_finished();
    sql.enqueue_many("unserved", json!({}), 60, "queue => 'mail'");
    sql.fetch_rows(
        "select wasmill.schedule('nightly', '@yearly', 'probe'), wasmill.set_limit('tenant', 'free:*', 2, 100)",
    );

    let mut browser = build_node_command("tests/browser/dashboard.test.js");
    browser.envs([("ORIGIN", &*api.origin), ("OPERATOR_TOKEN", OPERATOR_TOKEN), ("READ_TOKEN", READ_TOKEN)]);
    browser
        .env("JOB", job.to_string())
        .env("MARKUP", MARKUP)
        .env("SCREENSHOTS", env!("CARGO_TARGET_TMPDIR"))
        .expect_success();
    assert_eq!(sql.count_jobs("cancelled"), 60);
    assert_eq!(sql.fetch_int("select count(*) from wasmill.jobs where kind = 'probe' and parent_id is not null"), 1);
}
