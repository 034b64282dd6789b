//! Races the operator's functions against live hosts, at random isolation levels, and checks what
//! each one returned. The chaos test runs it beside its faults.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use crate::support::*;

/// What plugin `capabilities` needs for these races.
pub const CHILDREN_GRANT: &str = "children.kinds = ['probe']";

/// A rule, and the SQL condition that must be true once every job has finished.
type Expectation = (&'static str, String);
type Race = fn(&mut Racer) -> Result<Expectation, String>;

const RACES: [Race; 5] = [race_cancel, race_unique_key, race_retries, race_delete, race_erase];

struct Racer {
    /// For setting up and observing, outside the racing transaction.
    observer: Sql,
    session: Sql,
    random: Rng,
    level: &'static str,
}

fn query_text(sql: &Sql, statement: &str) -> Result<String, String> {
    sql.try_fetch_rows(statement).map(|rows| rows.concat())
}

impl Racer {
    fn sleep_randomly(&mut self) {
        sleep_ms(self.random.u64(..60));
    }

    fn enqueue_short_job(&mut self, options: &str) -> Result<String, String> {
        let args = quote_literal(json!([{ "sleep_ms": self.random.u8(..60) }, { "echo": 7 }]));
        query_text(&self.observer, &format!("select wasmill.enqueue('probe', {args}, priority => 2{options})"))
    }

    fn get_state(&self, id: &str) -> Result<String, String> {
        query_text(&self.observer, &format!("select state from wasmill.jobs where id = {id}"))
    }

    /// Lets hosts work for a while after the snapshot.
    fn begin(&mut self) -> Result<(), String> {
        self.session.try_fetch_rows(&format!("begin isolation level {}; select 1", self.level))?;
        self.sleep_randomly();
        Ok(())
    }

    /// Lets hosts work for a while before the commit.
    fn call_and_commit(&mut self, call: &str) -> Result<String, String> {
        let returned = query_text(&self.session, &format!("select wasmill.{call}"))?;
        self.sleep_randomly();
        self.session.try_fetch_rows("commit").map(|_| returned)
    }
}

fn race_cancel(racer: &mut Racer) -> Result<Expectation, String> {
    let id = racer.enqueue_short_job("")?;
    racer.begin()?;
    let call = racer.random.choice(["cancel(ID)::integer", "cancel_jobs('{ID}')"]).unwrap().replace("ID", &id);
    let is_cancelled = racer.call_and_commit(&call)? == "1";
    let states = [racer.get_state(&id)?, racer.get_state(&id)?];
    let expected = if is_cancelled { "cancelled" } else { "succeeded" };
    let is_monotonic = states[1] == expected || is_cancelled && states == ["running"; 2];
    let condition = format!("{is_monotonic} and (select state = '{expected}' from wasmill.jobs where id = {id})");
    Ok(("a job ends cancelled exactly if cancel said so, and a final state stays final", condition))
}

fn race_unique_key(racer: &mut Racer) -> Result<Expectation, String> {
    let key = format!(", unique_key => 'race {}'", racer.random.u64(..));
    let id = racer.enqueue_short_job(&key)?;
    racer.begin()?;
    let was_finished = racer.get_state(&id)? == "succeeded";
    let returned = racer.call_and_commit(&format!("enqueue('probe', '\"count\"'{key})"))?;
    let condition = format!(
        "not ({was_finished} and {returned} = {id}) and exists (select from wasmill.job where id = {returned})"
    );
    Ok(("a unique key returns no finished job", condition))
}

fn race_retries(racer: &mut Racer) -> Result<Expectation, String> {
    let id = racer.enqueue_short_job("")?;
    racer.sleep_randomly();
    racer.begin()?;
    let call = format!("retry_jobs('{{{id}}}')");
    let first_count = query_text(&racer.observer, &format!("select wasmill.{call} from wasmill.cancel({id})"))?;
    let copy_count = format!("{first_count} + {}", racer.call_and_commit(&call)?);
    let condition = format!(
        "(select count(*) = {copy_count} and count(*) <= 1 and count(*) filter (where exists (
            select from wasmill.attempts where job_id = {id} and started_at > copy.created_at + interval '1 s')) = 0
         from wasmill.job as copy where parent_id = {id})"
    );
    Ok(("bulk retries count the one copy that they make, and make none of a job that still runs", condition))
}

fn race_delete(racer: &mut Racer) -> Result<Expectation, String> {
    let parent = racer.enqueue_short_job("")?;
    racer.sleep_randomly();
    racer.begin()?;
    let enqueue = format!(
        "select wasmill.enqueue('capabilities', '[{{\"parents\": null}}]', after => '{{{parent}}}', delay => '150 ms')"
    );
    let dependant = query_text(&racer.observer, &enqueue)?;
    let had_succeeded = racer.get_state(&parent)? == "succeeded";
    let deleted_count = racer.call_and_commit(&format!("delete_jobs('{{{parent}}}')"))?;
    let condition = format!(
        "{deleted_count} = 1 and not exists (select from wasmill.job where id = {parent}) and (
            select case state when 'cancelled' then not {had_succeeded} else result = '[[\"succeeded\", 7]]' end
            from wasmill.jobs where id = {dependant})"
    );
    Ok(("a deleted parent is gone, and its dependant reads its true result", condition))
}

fn race_erase(racer: &mut Racer) -> Result<Expectation, String> {
    let tenant = format!("erased {}", racer.random.u64(..));
    racer.observer.try_fetch_rows(&format!(
        "select wasmill.enqueue('capabilities', replace({}, '999', (n * 3)::text)::jsonb, tenant => '{tenant}', priority => 2)
         from generate_series(1, 20) as n",
        quote_literal(json!([{ "wait_ms": 999 }, { "spawn": { "kind": "probe", "args": "count" } }]))
    ))?;
    racer.begin()?;
    let erased_count = racer.call_and_commit(&format!("erase_tenant('{tenant}')"))?;
    let condition =
        format!("{erased_count} between 20 and 40 and not exists (select from wasmill.job where tenant = '{tenant}')");
    Ok(("nothing of an erased tenant is left", condition))
}

#[derive(Default)]
pub struct RaceResults {
    expectations: Vec<(&'static str, Expectation)>,
    conflict_count: usize,
}

/// A race whose connection breaks has an unknown outcome, and is not checked.
pub fn run_races(url: &str, mut random: Rng, mut should_continue: impl FnMut(usize) -> bool) -> RaceResults {
    let mut results = RaceResults::default();
    while should_continue(results.expectations.len()) {
        let [observer, session] =
            [0, 1].map(|_| wait_until_ok("Postgres to accept connections", || Sql::try_connect(url)));
        let mut racer = Racer { observer, session, random: random.fork(), level: "" };
        while should_continue(results.expectations.len()) {
            racer.level = random.choice(ISOLATION_LEVELS).unwrap();
            match random.choice(RACES).unwrap()(&mut racer) {
                Ok(expectation) => results.expectations.push((racer.level, expectation)),
                Err(error) if error.contains("could not serialize") && racer.level != "read committed" => {
                    results.conflict_count += 1;
                    let _ = racer.session.try_fetch_rows("rollback");
                }
                Err(error) => {
                    let is_connected =
                        racer.observer.try_fetch_rows("select").and(racer.session.try_fetch_rows("rollback")).is_ok();
                    assert!(!is_connected, "in {}: {error}", racer.level);
                    break;
                }
            }
        }
    }
    results
}

impl RaceResults {
    /// Call it when every job has finished.
    pub fn list_violations(&self, sql: &Sql) -> Vec<String> {
        sql.wait_until("not exists (select from wasmill.cancel_request)");
        let mut counts = BTreeMap::<_, usize>::new();
        self.expectations.iter().for_each(|(level, _)| *counts.entry(level).or_default() += 1);
        println!("races checked: {counts:?}; serialization failures: {}", self.conflict_count);
        let violated = self
            .expectations
            .iter()
            .filter(|(_, (_, condition))| sql.fetch_text(&format!("select {condition}")) != "t");
        violated.map(|(level, (rule, condition))| format!("{rule} ({level}): {condition}")).collect()
    }
}

fn list_violations_of_races(project: &Project, race_count: usize) -> Vec<String> {
    let _hosts = [project.start_host(""), project.start_host("")];
    let results = std::thread::scope(|scope| {
        let racers = [1, 2, 3]
            .map(|seed| scope.spawn(move || run_races(&project.url, Rng::with_seed(seed), |count| count < race_count)));
        racers.map(|racer| racer.join().unwrap())
    });
    project.sql.wait_until_all_finished();
    results.iter().flat_map(|result| result.list_violations(&project.sql)).collect()
}

#[test]
fn every_function_returns_a_correct_result_when_it_races_hosts() {
    let project = Project::with_probe("").and_capabilities(CHILDREN_GRANT);
    assert_eq!(list_violations_of_races(&project, 60), [""; 0]);
}

#[test]
fn the_checker_fails_when_hosts_ignore_open_cancels() {
    let project = Project::with_probe("").and_capabilities(CHILDREN_GRANT);
    project.sql.fetch_rows(
        "create or replace function wasmill.find_pending_cancels(job_ids bigint[]) returns bigint[]
         language sql return '{}'::bigint[]",
    );
    assert_contains_all(&list_violations_of_races(&project, 80).join("\n"), &["exactly if cancel said so"]);
}
