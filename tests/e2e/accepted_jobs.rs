//! Every job and result that passes validation can be claimed, run and read.

use fastrand::Rng;
use serde_json::json;

use crate::support::*;

fn generate_interval(random: &mut Rng) -> String {
    let edge_cases = [
        "-1 year 361 days",
        "1 year -360 days",
        "1 ms",
        "0",
        "100 years",
        "99 years 1 day -1 hour",
        "1 mon -30 days 1 ms",
    ];
    if random.bool() {
        return format!("'{}'", random.choice(edge_cases).unwrap());
    }
    // Fields of opposite sign, which cancel when Postgres compares intervals.
    let month_count = random.i64(-1500..1500) * random.choice([1, 1000]).unwrap();
    format!("'{month_count} months {} days {} ms'", random.i64(-2..400) - month_count * 30, random.i8(..))
}

fn generate_name(random: &mut Rng) -> String {
    let parts = ["a", "\n", "\r", "\"", "\\", "'", "{", ",", "NULL", " ", "é", "😀", "\u{2028}", "\u{1}", "*", ":"];
    let part_count = random.choice([1, 2, 5, 30]).unwrap();
    quote_literal(String::from_iter((0..part_count).map(|_| random.choice(parts).unwrap())))
}

fn generate_json(random: &mut Rng) -> String {
    let depth = random.choice([1, 127, 128, 1000, 1001]).unwrap();
    match random.u8(..5) {
        0 => format!("(repeat('[', {depth}) || repeat(']', {depth}))::jsonb"),
        1 => format!("to_jsonb(repeat({}, {}))", generate_name(random), random.choice([1, 100, 9000]).unwrap()),
        2 => format!("jsonb_build_object({}, 1e400, 'traceparent', {})", generate_name(random), generate_name(random)),
        _ => quote_literal(random.choice(["null", "\"\"", "1e-400", "-0", "{}"]).unwrap()),
    }
}

fn generate_option(random: &mut Rng, name: &str) -> String {
    let value = match name {
        "args" | "meta" => generate_json(random),
        "timeout" | "delay" | "debounce" | "throttle" => generate_interval(random),
        "priority" | "max_attempts" => quote_literal(random.choice([i32::MIN, 0, 1, i32::MAX]).unwrap()),
        "fuel" | "memory_bytes" => quote_literal(random.choice([-1, 1, 1 << 53, i64::MAX]).unwrap()),
        "run_at" => quote_literal(random.choice(["4713-01-01 BC", "294276-01-01", "epoch", "-infinity"]).unwrap()),
        _ => generate_name(random),
    };
    format!(", {name} => {value}")
}

#[test]
fn no_accepted_enqueue_fails_a_claim() {
    const OPTIONS: &str = "args meta timeout delay debounce throttle priority max_attempts fuel memory_bytes run_at \
        queue tenant unique_key order_key limit_key";
    let project = Project::empty();
    project.deploy("any.toml", "max_attempts = 1");
    project.deploy("any.wasm", build_constant_guest("7"));
    let (sql, api, mut random) = (&project.sql, Api::start(&mut project.build_command("run")), Rng::with_seed(14));
    sql.fetch_rows("select wasmill.set_limit('limit_key', '*', 2)");
    let mut accepted_count = 0;
    for _ in 0..1500 {
        let names: Vec<&str> = OPTIONS.split_whitespace().filter(|_| random.u8(..5) == 0).collect();
        let options: String = names.iter().map(|name| generate_option(&mut random, name)).collect();
        match sql.try_fetch_rows(&format!("select wasmill.enqueue('any'{options})")) {
            Ok(_) => accepted_count += 1,
            Err(error) => assert!(error.starts_with("wasmill: "), "{error}: {options}"),
        }
    }
    assert!(accepted_count > 400, "{accepted_count}");
    sql.wait_until("not exists (select from wasmill.jobs where state in ('ready', 'running') and attempt <= 1)");
    assert_eq!(sql.fetch_int("select count(*) from wasmill.attempts where outcome = 'lost'"), 0);
    assert!(sql.count_jobs("succeeded") > 100);
    assert_eq!(api.get_text("/readyz"), "ready");
    api.get_json("/api/jobs?limit=200");
}

#[test]
fn an_interval_that_is_negative_in_seconds_is_rejected_and_a_stored_one_fails_no_claim() {
    let project = Project::with_probe("max_attempts = 1");
    let sql = &project.sql;
    assert_contains_all(
        &sql.fetch_error("select wasmill.enqueue('probe', timeout => '-1 year 361 days')"),
        &["timeout is", "must be between"],
    );
    let [stored, ordinary] = [0, 1].map(|_| sql.enqueue("probe", json!({ "sleep_ms": 200 }), ""));
    sql.fetch_rows(&format!("update wasmill.job set timeout = '-1 year 361 days' where id = {stored}"));
    let _host = project.start_host("");
    sql.wait_for_result(ordinary);
    assert_contains_all(&sql.wait_for_failure(stored), &["timeout|"]);
}

#[test]
fn args_nest_at_most_a_thousand_levels() {
    let sql = &Project::empty().sql;
    for call in ["enqueue('k', ARGS)", "enqueue_many('k', array[ARGS])", "schedule('s', '@daily', 'k', ARGS)"] {
        let build_statement = |depth| {
            format!(
                "select wasmill.{}",
                call.replace("ARGS", &format!("(repeat('[', {depth}) || repeat(']', {depth}))::jsonb"))
            )
        };
        sql.fetch_rows(&build_statement(1000));
        assert_contains_all(&sql.fetch_error(&build_statement(1001)), &["nested over 1000 levels"]);
    }
}

#[test]
fn a_result_is_measured_as_postgres_renders_it() {
    let project = Project::empty();
    let repeat_number = |count| format!("[{}]", vec!["1e-16000"; count].join(","));
    // Each takes 16,002 bytes, and two more for its separator.
    project.deploy("fits.wasm", build_constant_guest(&repeat_number(524)));
    project.deploy("overflows.wasm", build_constant_guest(&repeat_number(525)));
    let (sql, _host) = (&project.sql, project.start_host(""));
    let fits = sql.enqueue("fits", json!({}), "");
    sql.wait_for_state(fits, "succeeded");
    assert_eq!(sql.get_job(fits, "length(result::text)"), (524 * 16_004).to_string());
    assert_contains_all(
        &sql.wait_for_failure(sql.enqueue("overflows", json!({}), "")),
        &[&format!("{} bytes", 525 * 16_004), "8.0 MiB"],
    );
}

#[test]
fn steps_and_childrens_args_are_measured_as_postgres_renders_them() {
    let project = Project::empty().and_capabilities("children.kinds = ['k']");
    let _host = project.start_host("");
    let build_values = |count| json!({ "repeat_value": [count, "1e-300"] });
    assert_contains_all(
        &project.run_failing_script(json!([{ "step": ["s", [build_values(4000)]] }])),
        &["would render it as", "1.0 MiB"],
    );
    let spawn = json!({ "spawn_result": ["k", build_values(30_000)] });
    assert_contains_all(&project.run_failing_script(json!([spawn])), &["would render it as", "8.0 MiB"]);
}
