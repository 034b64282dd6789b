//! Checks invariants against the tables, once all jobs have finished.

use crate::support::Sql;

/// Each query returns the rows that violate its rule.
const RULES: [(&str, &str); 14] = [
    (
        "every job is in exactly one state",
        "select id from wasmill.job left join wasmill.jobs using (id) group by id having count(state) <> 1",
    ),
    (
        "attempts are numbered from 1, each recorded once",
        "select job_id from wasmill.attempt group by job_id having count(*) <> max(attempt) or count(*) <> count(distinct attempt)",
    ),
    (
        "nothing follows a final state",
        "select job_id from wasmill.attempt group by job_id
         having count(final_state) > 1 or max(attempt) > min(attempt) filter (where final_state is not null)",
    ),
    (
        "attempts do not overlap",
        "select job_id from (
            select job_id, started_at, lag(ended_at) over (partition by job_id order by attempt) as free_from from run) as run
         where started_at < free_from",
    ),
    (
        "a result comes from the attempt that it is recorded for",
        "select id from wasmill.jobs where result ? 'attempt' and (result -> 'id', result -> 'attempt') <> (to_jsonb(id), to_jsonb(attempt))",
    ),
    (
        "only a job's own failure uses up its attempts",
        "select id from wasmill.jobs join wasmill.attempts on job_id = id where state = 'failed' group by id
         having count(*) filter (where outcome = 'lost') < 5",
    ),
    ("no lease is left", "select id from wasmill.lease"),
    ("no permit is left", "select job_id from wasmill.permit"),
    (
        "no concurrency limit is exceeded",
        "select limit_key from (
            select limit_key, sum(change) over (partition by limit_key order by at, change) as running
            from run, lateral (values (started_at, 1), (ended_at, -1)) as edge (at, change) where limit_key is not null) as timeline
         where running > (select concurrency from wasmill.find_rule('limit_key:' || limit_key))",
    ),
    (
        // A job starts a moment after its claim takes the token, so the windows here are long.
        "no rate limit is exceeded",
        "select limit_key from (
            select limit_key, count(*) over (partition by limit_key order by started_at range '20 s' preceding) as starts
            from run where limit_key is not null and outcome <> 'lost') as timeline
         where starts > (select burst + rate * 22 / extract(epoch from per) from wasmill.find_rule('limit_key:' || limit_key))",
    ),
    (
        "jobs with one order key run one at a time, in order",
        "select job_id from (
            select job_id, started_at, lag(ended_at) over (partition by tenant, order_key order by job_id, attempt) as free_from
            from run where order_key is not null) as run
         where started_at < free_from",
    ),
    (
        "a unique key has one unfinished job at a time",
        "select id from (
            select id, started_at, lag(finished_at) over (partition by tenant, kind, unique_key order by started_at) as free_from
            from wasmill.jobs where unique_key is not null) as job
         where started_at < free_from",
    ),
    (
        "no job starts before its parents have finished",
        "select run.job_id from wasmill.dependency join run using (job_id) join wasmill.jobs as parent on parent.id = dependency.parent_id
         where run.started_at < parent.finished_at",
    ),
    (
        "only a job that has succeeded has children, and has them once",
        "select parent.id from wasmill.job as child join wasmill.jobs as parent on parent.id = child.parent_id
         where child.depth is not null group by parent.id, parent.state, child.args having count(*) > 1 or parent.state <> 'succeeded'",
    ),
];

/// A host that was frozen reports the loss only after it resumes, so a lost attempt has no reliable end time.
const RUNS: &str = "with run as not materialized (
    select job_id, attempt, outcome, tenant, order_key, limit_key, started_at,
        case outcome when 'lost' then started_at else finished_at end as ended_at
    from wasmill.attempts join wasmill.job on id = job_id)";

/// Checks the rules whose description contains one of `words`.
pub fn list_violated_rules(sql: &Sql, words: &[&str]) -> Vec<String> {
    let selected_rules = RULES.iter().filter(|(rule, _)| words.iter().any(|word| rule.contains(word)));
    // Without statistics, or when it optimizes for the limit, Postgres joins a long history in quadratic time.
    sql.fetch_rows("analyze wasmill.job, wasmill.attempt");
    let list_violations =
        |query| sql.fetch_rows(&format!("{RUNS}, violation as materialized ({query}) select * from violation limit 5"));
    let violations_by_rule: Vec<_> = selected_rules.map(|(rule, query)| (rule, list_violations(query))).collect();
    assert!(!violations_by_rule.is_empty());
    violations_by_rule.iter().filter(|(_, ids)| !ids.is_empty()).map(|(rule, ids)| format!("{rule}: {ids:?}")).collect()
}

/// Checks every rule, where no job was meant to fail.
pub fn check_history(sql: &Sql) -> Vec<String> {
    list_violated_rules(sql, &[""])
}
