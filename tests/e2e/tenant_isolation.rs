//! One tenant, job or transaction uses no more than its share of a host or of Postgres.

use serde_json::json;

use crate::support::*;

const FOREVER_MS: u64 = 3_600_000;

#[test]
fn one_tenant_cannot_take_the_whole_memory_budget() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host("--memory-budget 400MiB"));
    for tenant in ["first", "second"] {
        let script = json!([{ "allocate_mib": 20 }, { "log": "allocated" }, { "sleep_ms": FOREVER_MS }]);
        sql.enqueue_many("probe", script, 100, &format!("tenant => '{tenant}'"));
        sql.wait_until(&format!("count(*) >= 1 from wasmill.jobs where state = 'running' and tenant = '{tenant}'"));
        sql.wait_until(
            "count(*) >= 14 from wasmill.jobs where state = 'running' and started_at < now() - interval '1 s'",
        );
    }
    sql.wait_for_result(sql.enqueue("probe", json!({ "allocate_mib": 5 }), "tenant => 'other'"));
}

#[test]
fn a_quick_plugin_that_becomes_slow_leaves_slots_for_other_tenants() {
    let project = Project::with_probe("");
    let (sql, _host) = (&project.sql, project.start_host("--concurrency 8"));
    sql.fetch_rows("begin");
    sql.enqueue_many("probe", json!("count"), 3000, "tenant => 'large'");
    sql.enqueue_many("probe", json!({ "sleep_ms": FOREVER_MS }), 200, "tenant => 'large'");
    sql.fetch_rows("commit");
    sql.wait_until(
        "count(*) = 7 and bool_and(started_at < now() - interval '1 s') from wasmill.jobs where state = 'running'",
    );
    sql.wait_for_result(sql.enqueue("probe", json!("count"), "tenant => 'other'"));
}

#[test]
fn a_due_job_is_promoted_in_the_first_batch_whatever_other_tenants_have_due() {
    let sql = &Project::empty().sql;
    let enqueue_due = |count, tenant: &str, minutes: u8| {
        sql.enqueue_many(
            "k",
            json!({}),
            count,
            &format!("tenant => '{tenant}', run_at => date_trunc('day', now()) + '2 days {minutes} min'"),
        );
    };
    enqueue_due(20_000, "bulk", 1);
    enqueue_due(1, "same time", 1);
    enqueue_due(1, "between", 2);
    enqueue_due(20_000, "bulk", 3);
    enqueue_due(1, "last", 4);
    sql.fetch_rows("update wasmill.scheduled_job set run_at = run_at - interval '3 days'");
    assert_eq!(sql.fetch_text("select wasmill.promote_jobs()"), "more");
    assert_eq!(sql.fetch_rows("select state from wasmill.jobs where tenant <> 'bulk'"), ["ready"; 3]);
    assert!(sql.count_jobs("ready") < 3000);
}

#[test]
fn adding_children_delays_no_renewal_and_no_other_outcome() {
    let project = Project::empty().and_capabilities("children.kinds = ['child']");
    let (sql, blocker) = (&project.sql, project.open_session());
    sql.fetch_rows(
        "create function wait_for_test() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return new; end';
         create trigger slow before insert on wasmill.job for each row when (new.kind = 'child') execute function wait_for_test()",
    );
    blocker.fetch_rows("select pg_advisory_lock(1)");
    let spawn = json!({ "spawn": { "kind": "child", "args": "x".repeat(200_000) } });
    let [parent, other_job] =
        [json!([spawn]), json!([{ "wait_ms": 6000 }])].map(|script| sql.enqueue("capabilities", script, ""));
    let _host = project.start_host("--lease 4s");
    sql.wait_for_blocked_sessions(1);
    sql.wait_for_result(other_job);
    blocker.fetch_rows("select pg_advisory_unlock(1)");
    sql.wait_for_result(parent);
    assert_eq!(sql.fetch_rows("select outcome from wasmill.attempts"), ["ok", "ok"]);
    assert_eq!(sql.count_jobs("ready"), 1);
}

#[test]
fn a_locked_lease_delays_the_renewal_of_no_other() {
    let project = Project::empty();
    let (sql, writer) = (&project.sql, project.open_session());
    sql.fetch_rows("insert into wasmill.lease select n, 1, now(), now(), array[n] from generate_series(1, 2) as n");
    writer.fetch_rows("begin; select from wasmill.lease where id = 1 for update");
    assert_eq!(
        sql.fetch_text(
            "select r -> 'renewed_ids', r -> 'skipped_ids' from wasmill.renew_leases('{1,2,3}', '{}', 1000) as r"
        ),
        "[2]|[1]"
    );
}

#[test]
fn an_open_transaction_that_erases_a_tenant_blocks_no_host() {
    let project = Project::with_probe("[[schedule]]\ncron = '@yearly'\ntenant = 'erased_tenant'");
    let (sql, eraser, _host) = (&project.sql, project.open_session(), project.start_host(""));
    sql.fetch_rows(
        "select wasmill.set_limit('tenant', 'erased_tenant', rate => 100), wasmill.set_limit('tenant', '*', rate => 100)",
    );
    sql.enqueue_many("probe", json!("count"), 1000, "tenant => 'erased_tenant'");
    sql.wait_until("exists (select from wasmill.statistic where key = 'erased_tenant')");
    eraser.fetch_rows("begin; select wasmill.erase_tenant('erased_tenant')");
    let eraser_pid = eraser.fetch_int("select pg_backend_pid()");

    sql.fetch_rows("select wasmill.set_retention('succeeded', '0')");
    let _second_host = project.start_host("");
    sql.enqueue_many("probe", json!("count"), 30, "tenant => 'erased_tenant'");
    sql.enqueue_many("probe", json!("count"), 30, "tenant => 'retained_tenant'");
    wait_until_some("the other tenant's jobs to be run, counted and pruned", || {
        let blocked = format!(
            "select query from pg_stat_activity where {eraser_pid} = any (pg_blocking_pids(pid)) and query !~ 'prune'"
        );
        assert_eq!(sql.fetch_rows(&blocked), [""; 0]);
        let is_done = "select not exists (select from wasmill.job where tenant = 'retained_tenant')
            and exists (select from wasmill.statistic where key = 'retained_tenant')";
        (sql.fetch_text(is_done) == "t").then_some(())
    });
}

#[test]
fn the_longest_pattern_is_found_at_a_cost_that_ignores_the_others() {
    let sql = &Project::empty().sql;
    let enqueue = "select wasmill.enqueue('k', tenant => 'plan:5x', limit_key => 'host:5x')";
    // A claim makes the same search for each of its partitions.
    let claim = "select wasmill.has_partition_limits('{default}', '{k}', '{plan:5x}')";
    let count_pages = || [0, 1].map(|_| sql.count_pages_read(enqueue) + sql.count_pages_read(claim))[1];
    sql.fetch_rows("select wasmill.set_limit('tenant', 'plan:0:*', 1)");
    let with_one = count_pages();
    sql.fetch_rows(
        "select wasmill.set_limit(scope, name || n || ':*', 1) from generate_series(1, 5000) as n,
        (values ('tenant', 'plan:'), ('limit_key', 'host:')) as scopes (scope, name); analyze wasmill.limit_rule",
    );
    let with_many = count_pages();
    assert!(with_many < with_one + 75, "{with_one} pages grew to {with_many}");

    let (mut random, mut patterns) = (fastrand::Rng::with_seed(15), Vec::new());
    let mut generate_name =
        |length| String::from_iter((0..random.usize(length)).map(|_| random.choice(['a', 'b', '*', 'é']).unwrap()));
    for _ in 0..100 {
        patterns.push(generate_name(0..6));
        let name = generate_name(1..7) + "a";
        sql.fetch_rows(&format!("select wasmill.set_limit('kind', '{}*', 1)", patterns.last().unwrap()));
        let longest = patterns.iter().filter(|prefix| name.starts_with(*prefix)).max_by_key(|prefix| prefix.len());
        let expected = longest.map(|prefix| format!("kind:{prefix}*")).unwrap_or_default();
        assert_eq!(sql.fetch_text(&format!("select target from wasmill.find_rule('kind:{name}')")), expected, "{name}");
    }
}

#[test]
fn a_host_runs_every_job_of_more_tenants_than_it_tracks_at_once() {
    let project = Project::empty();
    project.deploy("noop.wasm", build_guest("noop"));
    let (sql, host) = (&project.sql, project.start_host("--fallback-interval 1h"));
    sql.wait_for_result(sql.enqueue("noop", json!({ "n": 0 }), ""));
    let idle_mib = host.get_memory_mib("VmHWM");
    sql.fetch_rows(
        "insert into wasmill.job (id, created_at, run_at, priority, kind, queue, tenant, args)
         select nextval('wasmill.counter'), now(), now(), 0, 'noop', 'default', 't' || n, '{\"n\": 0}' from generate_series(1, 150000) as n;
         select wasmill.add_entries(array(select id from wasmill.job where tenant <> ''), false)",
    );
    sql.wait_until("not exists (select from wasmill.queue_entry union all select from wasmill.lease)");
    assert_eq!(sql.count_jobs("succeeded"), 150_001);
    let growth_mib = host.get_memory_mib("VmHWM") - idle_mib;
    assert!(growth_mib < 150.0, "the host grew by {growth_mib} MiB");
}

#[test]
fn pages_of_a_partition_scan_visit_every_tenant_in_rotation() {
    let sql = &Project::empty().sql;
    sql.fetch_rows(
        "select wasmill.enqueue('k', tenant => nullif(name, '')) from unnest('{\"\",a,b,c,d}'::text[]) as name",
    );
    let scan = |cursor: &str, size: u8| {
        sql.fetch_text(&format!(
            "select (select string_agg(p ->> 3, ',') from json_array_elements(scan -> 'partitions') as p), scan #>> '{{truncated,0,3}}'
             from wasmill.scan_partitions('{{default}}', '{{k}}', '{{0}}', array['{cursor}'], {size}) as scan"
        ))
    };
    assert_eq!([scan("", 3), scan("c", 3), scan("c", 5)], [",a,b|c", ",c,d|a", ",a,b,c,d|"]);
}
