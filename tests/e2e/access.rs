//! Roles, and what each access level allows.

use serde_json::json;

use crate::support::*;

pub fn create_login_role(project: &Project, suffix: &str) -> (String, String) {
    let role = format!("{}_{suffix}", project.database);
    project.sql.fetch_rows(&format!("create role {role} login password '{PASSWORD}'"));
    let url = project.url.replace("//postgres:", &format!("//{role}:"));
    (role, url)
}

#[test]
fn each_access_allows_its_own_work_and_survives_a_migration() {
    let postgres = Postgres::shared();
    let project = Project::in_database(postgres, postgres.create_database("")).and_probe("");
    let (owner, owner_url) = create_login_role(&project, "owner");
    project.sql.fetch_rows(&format!("grant create on database {} to {owner}", project.database));
    let run_as_owner = |command: &str| project.build_command(command).env("DATABASE_URL", &owner_url).expect_success();
    run_as_owner("migrate");
    let urls = ["enqueue", "read", "operate", "host"].map(|access| {
        let (role, url) = create_login_role(&project, access);
        run_as_owner(&format!("grant {role} {access}"));
        url
    });
    project.sql.fetch_rows("drop view wasmill.attempts; drop function wasmill.enqueue, wasmill.claim_jobs");
    project.sql.fetch_rows("update wasmill.migration set checksum = 'older' where name = 'code'");
    assert_eq!(run_as_owner("migrate"), "Applied code.");

    let _host = project.start_host(&format!("--database-url {}", urls[3]));
    let id = Sql::connect(&urls[0]).enqueue("probe", json!({ "fail_attempts": 1 }), "");
    Sql::connect(&urls[1]).wait_for_result(id);
    let sessions =
        [&urls[..], &[create_login_role(&project, "nothing").1]].concat().into_iter().map(|url| Sql::connect(&url));
    let statements = [
        "select wasmill.enqueue('x')".to_owned(),
        "select * from wasmill.jobs, wasmill.attempts".to_owned(),
        format!("select wasmill.cancel({id})"),
        "select wasmill.scan_partitions()".to_owned(),
        "select * from wasmill.job".to_owned(),
        "select wasmill.grant_access(current_user, 'host')".to_owned(),
    ];
    let list_permissions =
        |sql: Sql| statements.iter().map(|text| if sql.try_fetch_rows(text).is_ok() { 'y' } else { '-' }).collect();
    assert_eq!(
        sessions.map(list_permissions).collect::<Vec<String>>(),
        ["y-----", "-y----", "yyy---", "---y--", "------"]
    );
    assert_contains_all(
        &project.build_command("jobs list").env("DATABASE_URL", &urls[0]).expect_failure(),
        &["permission denied", "wasmill grant"],
    );
    assert_contains_all(&project.build_command("grant Nobody read").expect_failure(), &["there is no role \"Nobody\""]);
}

#[test]
fn no_function_is_public_and_every_granted_one_pins_its_search_path() {
    let project = Project::empty();
    let (role, _) = create_login_role(&project, "all");
    project.build_command(&format!("grant {role} operate host enqueue read")).expect_success();
    let functions = "select proname from pg_proc where pronamespace = 'wasmill'::regnamespace and";
    assert_eq!(project.sql.fetch_text(&format!("{functions} has_function_privilege('public', oid, 'execute')")), "");
    let has_no_search_path = "coalesce(proconfig::text, '') !~ 'search_path'";
    let is_callable = format!("(prosecdef or has_function_privilege('{role}', oid, 'execute'))");
    assert_eq!(project.sql.fetch_text(&format!("{functions} {is_callable} and {has_no_search_path}")), "");
}
