//! Acting on many jobs at once.

use serde_json::json;

use crate::support::*;

#[test]
fn cancel_retry_and_delete_by_filter_touch_only_what_matches() {
    let project = Project::empty();
    let sql = &project.sql;
    sql.enqueue_many("mail", json!({}), 4500, "tenant => 'a'");
    sql.enqueue_many("mail", json!({}), 500, "tenant => 'a', order_key => 'k'");
    sql.enqueue_many("mail", json!({}), 7, "tenant => 'b', delay => '1 hour'");
    sql.enqueue_many("sms", json!({}), 3, "tenant => 'a'");
    assert_eq!(project.build_command("jobs cancel --kind mail --dry-run").expect_success(), "5007 jobs match.");
    assert_eq!(project.build_command("jobs cancel --kind mail --tenant a").expect_success(), "Cancelled 5000 jobs.");
    assert_eq!(project.build_command("jobs retry --state cancelled").expect_success(), "Retried 5000 jobs.");
    assert_eq!(project.build_command("jobs retry --state cancelled").expect_success(), "Retried 0 jobs.");
    assert_eq!(project.build_command("jobs delete --state cancelled").expect_success(), "Deleted 5000 jobs.");
    assert_eq!(["cancelled", "ready", "waiting", "scheduled"].map(|state| sql.count_jobs(state)), [0, 4503, 500, 7]);
}

pub fn wait_until_erased(sql: &Sql, tenant: &str) {
    let tables = sql.fetch_rows("select tablename from pg_tables where schemaname = 'wasmill'");
    let is_absent = |table| format!("not exists (select from wasmill.{table} as t where t::text like '%{tenant}%')");
    sql.wait_until(&Vec::from_iter(tables.iter().map(is_absent)).join(" and "));
}

#[test]
fn erasing_a_tenant_leaves_no_row_of_it_in_any_table() {
    let project = Project::empty().and_capabilities("");
    let (sql, _host) = (&project.sql, project.start_host(""));
    let create_tenant_data = |tenant: &str| {
        let build_options = |options: &str| format!("tenant => '{tenant}'{options}");
        let script = json!([{ "step": ["s", [{ "echo": tenant }]] }, { "log": tenant }, { "progress": [1, 1] }]);
        let finished_id = sql.enqueue("capabilities", script, &build_options(", unique_key => 'k'"));
        sql.wait_for_result(finished_id);
        let running =
            sql.enqueue("capabilities", json!([{ "wait_ms": 600_000 }]), &build_options(", order_key => 'k'"));
        sql.wait_for_state(running, "running");
        sql.enqueue(
            "capabilities",
            json!([]),
            &build_options(&format!(", order_key => 'k', after => '{{{finished_id},{running}}}'")),
        );
        sql.fetch_rows(&format!(
            "select wasmill.schedule('s', '@yearly', 'capabilities', tenant => '{tenant}'), wasmill.set_limit('tenant', '{tenant}', 5, 5)"
        ));
        sql.wait_for_result(sql.enqueue("capabilities", json!([]), &build_options("")));
        sql.wait_until(&format!("exists (select from wasmill.statistic where key = '{tenant}')"));
    };
    ["erased_tenant", "retained_tenant"].into_iter().for_each(create_tenant_data);
    project.build_command("erase-tenant erased_tenant").expect_success();
    wait_until_erased(sql, "erased_tenant");
    assert_eq!(sql.fetch_int("select count(*) from wasmill.jobs"), 4);
}

#[test]
fn a_search_by_any_state_reads_few_pages_of_a_long_history() {
    let sql = &Project::empty().sql;
    sql.enqueue_many("k", json!({}), 200_000, "");
    sql.fetch_rows(
        "insert into wasmill.attempt (job_id, attempt, outcome, final_state, charged, finished_at)
         select id, 1, 'ok', 'succeeded', false, now() from wasmill.job; truncate wasmill.queue_entry",
    );
    for state in ["scheduled", "waiting", "ready", "running", "succeeded", "failed", "cancelled"] {
        let search = format!("select wasmill.find_jobs('{state}', null, null, null, null, 10)");
        sql.fetch_rows(&search);
        assert!(sql.count_pages_read(&search) < 400, "{state}");
    }
}
