//! What happens to a handler's code when it sleeps.

use std::cell::Cell;
use std::time::Duration;

use serde_json::json;
use wasmill_sdk::testing::Test;
use wasmill_sdk::{Error, Job, http};

use crate::support::*;

/// Runs for each language, with its `capabilities` plugin loaded.
pub fn assert_sleep_runs_no_error_handling(project: &Project) {
    let sql = &project.sql;
    let enqueue_guarded = |action| {
        let script = json!([{ "log": "started" }, { "guard": [action, { "log": "shipped" }] }]);
        sql.enqueue("capabilities", script, "max_attempts => 1")
    };
    let get_events = |id| {
        let logs = sql.list_attempts(id, "logs").join("\n");
        Vec::from_iter(["started", "shipped", "caught", "finalized"].into_iter().filter(|event| logs.contains(event)))
    };

    let sleeping = enqueue_guarded(json!({ "sleep": ["cool off", 3_600_000] }));
    sql.wait_until(&format!("exists (select from wasmill.attempts where job_id = {sleeping})"));
    assert_eq!(sql.list_attempts(sleeping, "outcome, error"), ["snoozed|"]);
    assert_eq!(sql.get_job(sleeping, "run_at - now() between '50 min' and '61 min'"), "t");
    assert_eq!(get_events(sleeping), ["started"]);

    let resumed = enqueue_guarded(json!({ "sleep": ["cool off", 200] }));
    sql.wait_for_result(resumed);
    assert_eq!(get_events(resumed), ["started", "shipped", "finalized"]);

    let failed = enqueue_guarded(json!({ "fail": "declined" }));
    sql.wait_for_result(failed);
    assert_eq!(get_events(failed), ["started", "caught", "finalized"]);
}

#[test]
fn the_rust_fake_skips_error_handling_and_records_nothing_after_a_sleep() {
    struct Notifier;
    impl Drop for Notifier {
        fn drop(&mut self) {
            http::post("https://shop.test/finalized").send().unwrap();
        }
    }
    let was_caught = Cell::new(false);
    let handler = |job: Job| {
        let _notifier = Notifier;
        job.sleep("no wait", Duration::ZERO)?;
        was_caught.set(job.sleep("cool off", Duration::from_secs(60)).is_err());
        Ok("shipped")
    };
    let mut test = Test::default().http(|_| Ok(wasmill_sdk::testing::FakeResponse::new(200, "")));
    assert_eq!(test.run(handler, ()), Err(Error::Snooze(Duration::from_secs(60))));
    assert_eq!((was_caught.get(), test.requests().len()), (false, 0));
    assert_eq!(test.run(handler, ()), Ok(json!("shipped")));
    assert_eq!(test.requests().len(), 1);
}
