//! A number keeps its digits on every path through a handler, or the job fails.

use serde::Deserialize;
use serde_json::{Value, json};
use wasmill_sdk::testing::{self, Test};
use wasmill_sdk::{Error, Job, RawValue};

use crate::support::*;

pub const NUMBERS_STATEMENT: &str = "numbers = 'select $scalar::numeric as scalar, $list::jsonb as list'\n\
                                     big = 'select 9007199254740993::bigint as id'";

/// Every language has a type for each of these.
const COMMON_NUMBERS: &str = "9007199254740993, -9223372036854775808, 18446744073709551615, 9007199254740992, 0.1, \
                              0.30000000000000004, 2.638344616030823e-256, 6.02214076e23, -7";
const LONG_NUMBERS: &str = "12345678901234567.89, 0.1234567890123456789, -123456789012345678901234567890, \
                            9007199254740993.5, 0.10000000000000001, 1e-400";

fn enqueue_script(project: &Project, script: &str) -> i64 {
    project.sql.fetch_int(&format!(
        "select wasmill.enqueue('capabilities', {}::jsonb, max_attempts => 1)",
        quote_literal(script)
    ))
}

/// Postgres compares the numbers, since it holds all their digits.
#[track_caller]
fn assert_result(project: &Project, id: i64, expected: &str) {
    project.sql.wait_for_result(id);
    let is_equal = project.sql.get_job(id, &format!("result = {}::jsonb", quote_literal(expected)));
    assert_eq!(is_equal, "t", "{} is not {expected}", project.sql.get_job(id, "result"));
}

fn assert_round_trips(project: &Project, numbers: &str) {
    let (sql, list) = (&project.sql, format!("[{numbers}, \"12345678901234567890.5\"]"));
    let echo = format!(r#"{{"echo": {list}}}"#);
    assert_result(project, enqueue_script(project, &format!("[{echo}]")), &list);

    // The second attempt reads the step back from Postgres.
    let step = format!(r#"[{{"keep": [{{"step": ["save", [{echo}]]}}, {{"snooze_once_ms": 1}}]}}]"#);
    assert_result(project, enqueue_script(project, &step), &list);

    let first = format!(r#"{{"spawn": {{"kind": "capabilities", "args": [{echo}]}}}}"#);
    let second = json!({ "spawn": { "kind": "capabilities", "args": [{ "parents": null }], "after": [0] } });
    let parent = enqueue_script(project, &format!("[{first}, {second}]"));
    sql.wait_for_result(parent);
    let last_child = sql.fetch_int(&format!("select max(id) from wasmill.jobs where parent_id = {parent}"));
    assert_result(project, last_child, &format!(r#"[["succeeded", {list}]]"#));

    let row = format!(r#"{{"scalar": {}, "list": {list}}}"#, numbers.split(',').next().unwrap());
    let query = enqueue_script(project, &format!(r#"[{{"query": ["numbers", {row}]}}]"#));
    assert_result(project, query, &format!("[{row}]"));

    let context = sql.enqueue("capabilities", json!([{ "context": null }]), &format!("meta => '{{\"a\": {list}}}'"));
    sql.wait_for_result(context);
    assert_eq!(sql.get_job(context, "result -> 'meta' = meta"), "t");
}

/// Runs for each language, with its `capabilities` plugin loaded.
pub fn assert_common_numbers_are_exact(project: &Project) {
    assert_round_trips(project, COMMON_NUMBERS);
    assert_result(project, enqueue_script(project, r#"[{"query": ["big", {}]}]"#), r#"[{"id": 9007199254740993}]"#);
}

/// For Python and JavaScript.
pub fn assert_long_numbers_are_exact(project: &Project) {
    assert_round_trips(project, LONG_NUMBERS);
    assert_result(project, enqueue_script(project, r#"[{"double": 22.25}]"#), "44.5");
    let rounding = enqueue_script(project, r#"[{"double": 12345678901234567.89}]"#);
    assert_contains_all(&project.sql.wait_for_failure(rounding), &["TypeError"]);
}

/// For Rust, whose `capabilities` plugin reads numbers into a `Value`.
pub fn assert_long_numbers_are_rejected(project: &Project) {
    for number in LONG_NUMBERS.split(", ") {
        let in_args = format!(r#"[{{"echo": {number}}}]"#);
        let in_row = format!(r#"[{{"query": ["numbers", {{"scalar": "{number}", "list": []}}]}}]"#);
        for script in [in_args, in_row] {
            assert_contains_all(
                &project.sql.wait_for_failure(enqueue_script(project, &script)),
                &["would be rounded", "RawValue"],
            );
        }
    }
}

#[test]
fn rust_types_that_hold_a_number_or_ask_for_a_float_are_accepted() {
    #[derive(Deserialize)]
    struct Args {
        wide: i128,
        raw: Box<RawValue>,
        float: f64,
        untyped: Value,
    }
    let args = r#"{"wide": 123456789012345678901234567890, "raw": 0.1234567890123456789, "float": 0.33333333333333333333,
                   "ignored": 7.00000000000000000001, "untyped": [2.50, 1.0, "\"2.500000000000000000001"]}"#;
    let handler =
        |Job { args, .. }: Job<Args>| Ok(format!("{} {} {:.3} {}", args.wide, args.raw, args.float, args.untyped));
    assert_eq!(
        testing::run(handler, RawValue::from_string(args.into()).unwrap()),
        Ok(json!(
            r#"123456789012345678901234567890 0.1234567890123456789 0.333 [2.5,1.0,"\"2.500000000000000000001"]"#
        ))
    );

    let long_number = || RawValue::from_string(r#"{"a": [12345678901234567.89]}"#.into()).unwrap();
    let step_into_value = |job: Job| job.step("save", || Ok(Value::Null));
    let mut test = Test::default();
    // A later version of the handler reads the step that an earlier version saved.
    test.run(|job: Job| job.step("save", || Ok(long_number())).map(drop), ()).unwrap();
    let error: Error = test.run(step_into_value, ()).unwrap_err();
    assert_contains_all(&error.to_string(), &["12345678901234567.89 would be rounded"]);
}
