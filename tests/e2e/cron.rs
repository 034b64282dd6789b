//! Cron expressions and schedules.

use std::sync::LazyLock;

use chrono::{DateTime, TimeZone, Utc};
use croner::parser::{CronParser, Seconds};
use fastrand::Rng;
use rustix::process::Signal;

use crate::support::*;

/// In UTC.
fn list_ticks(sql: &Sql, cron: &str, zone: &str, after: &str, count: usize) -> Vec<String> {
    sql.fetch_rows(&format!(
        "select to_char(tick at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS') from wasmill.cron_ticks('{cron}', '{zone}', '{after}', {count}) as tick"
    ))
}

#[test]
fn new_york_fires_once_in_the_gap_and_once_in_the_fold() {
    let sql = &Project::empty().sql;
    let list_new_york_ticks = |cron, after, count| list_ticks(sql, cron, "America/New_York", after, count);
    assert_eq!(
        list_new_york_ticks("30 2 * * *", "2027-03-13 00:00Z", 3),
        ["2027-03-13 07:30:00", "2027-03-14 07:00:00", "2027-03-15 06:30:00"]
    );
    assert_eq!(
        list_new_york_ticks("30 1 * * *", "2027-11-06 00:00Z", 3),
        ["2027-11-06 05:30:00", "2027-11-07 05:30:00", "2027-11-08 06:30:00"]
    );
    for day in ["2027-03-14 04:00Z", "2027-11-07 04:00Z"] {
        assert_eq!(list_new_york_ticks("* * * * *", day, 300), list_ticks(sql, "* * * * *", "UTC", day, 300));
    }
}

fn generate_field(random: &mut Rng, low: u32, high: u32) -> String {
    let first = random.u32(low..high);
    let last = random.u32(first + 1..=high);
    match random.u8(..7) {
        0..2 => "*".into(),
        2 => first.to_string(),
        3 => format!("{first}-{last}"),
        4 => format!("{first},{last}"),
        5 => format!("{first}-{last}/{}", random.u32(1..5)),
        _ => format!("{last}"),
    }
}

fn generate_expression(random: &mut Rng) -> String {
    [(0, 59), (0, 59), (0, 23), (1, 28), (1, 12), (0, 6)].map(|(low, high)| generate_field(random, low, high)).join(" ")
}

#[test]
fn random_expressions_agree_with_another_implementation() {
    static PARSER: LazyLock<CronParser> = LazyLock::new(|| CronParser::builder().seconds(Seconds::Required).build());
    let (sql, mut random) = (&Project::empty().sql, Rng::with_seed(7));
    for _ in 0..300 {
        // Zones without daylight saving, where all implementations agree.
        let zone = random.choice([chrono_tz::UTC, chrono_tz::Asia::Kathmandu, chrono_tz::Pacific::Honolulu]).unwrap();
        let (cron, after) = (
            generate_expression(&mut random),
            zone.timestamp_opt(random.i64(1_790_000_000..1_990_000_000), 0).unwrap(),
        );
        let expected = PARSER.parse(&cron).unwrap();
        // Croner's iterator skips a tick that comes one second after another.
        let next_ticks = std::iter::successors(Some(after), |tick| expected.find_next_occurrence(tick, false).ok());
        let expected: Vec<String> = next_ticks.skip(1).take(4).map(|tick| tick.naive_utc().to_string()).collect();
        assert_eq!(
            list_ticks(sql, &cron, zone.name(), &after.to_rfc3339(), 4),
            expected,
            "{cron} in {zone} after {after}"
        );
    }
}

#[test]
fn a_daily_schedule_fires_once_on_each_local_day_in_any_zone() {
    let (sql, mut random) = (&Project::empty().sql, Rng::with_seed(8));
    for zone in ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Cairo"] {
        for hour in 0..4 {
            let cron = format!("{} {hour} * * *", random.u8(..60));
            let get_local_day = |tick: &String| {
                let tick: DateTime<Utc> = format!("{tick}Z").parse().unwrap();
                tick.with_timezone(&zone.parse::<chrono_tz::Tz>().unwrap()).date_naive()
            };
            let days: Vec<_> =
                list_ticks(sql, &cron, zone, "2027-01-01 12:00Z", 366).iter().map(get_local_day).collect();
            assert!(days.windows(2).all(|pair| pair[0].succ_opt() == Some(pair[1])), "{cron} in {zone}");
        }
    }
}

#[test]
fn every_iana_name_without_an_area_follows_its_own_daylight_saving() {
    let sql = &Project::empty().sql;
    let zones = chrono_tz::TZ_VARIANTS.iter().filter(|zone| !zone.name().contains('/') || zone.name() == "Etc/GMT0");
    for zone in zones.filter(|zone| zone.name() != "Factory") {
        for month in [1, 7] {
            let expected = zone.with_ymd_and_hms(2022, month, 15, 9, 0, 0).unwrap().naive_utc().to_string();
            assert_eq!(
                list_ticks(sql, "0 9 15 * *", zone.name(), &format!("2022-{month}-10 00:00Z"), 1),
                [expected],
                "{zone}"
            );
        }
    }
}

#[test]
fn names_aliases_and_the_last_day_are_parsed() {
    let sql = &Project::empty().sql;
    for (cron, expected) in [
        (" 0  9 * FEB Mon-fri ", "2028-02-01 09:00:00"),
        ("@Monthly", "2028-02-01 00:00:00"),
        ("0 0 L 2 *", "2028-02-29 00:00:00"),
        ("0 0 * * 7", "2028-01-02 00:00:00"),
        ("*/20 * * * *", "2028-01-01 00:20:00"),
    ] {
        assert_eq!(list_ticks(sql, cron, "utc", "2028-01-01 00:00Z", 1), [expected], "{cron}");
    }
}

#[test]
fn an_invalid_expression_or_zone_is_rejected_when_it_is_set() {
    let project = Project::empty();
    for (cron, zone, expected_text) in [
        ("* * * *", "UTC", "* * * *"),
        ("61 * * * *", "UTC", "61"),
        ("*/0 * * * *", "UTC", "*/0"),
        ("0 0 30 2 *", "UTC", "never"),
        ("0 0 * * funday", "UTC", "funday"),
        ("@reboot", "UTC", "@reboot"),
        ("* * * * *", "Mars/Olympus", "Mars"),
        ("* * * * *", "UTC+2", "UTC+2"),
    ] {
        let error = project.sql.fetch_error(&format!("select wasmill.schedule('s', '{cron}', 'a', zone => '{zone}')"));
        assert_contains_all(&error, &["wasmill: ", expected_text]);
    }
    let project = project.and_probe("[[schedule]]\ncron = '61 * * * *'");
    project.start_host("").wait_for_rejection("minute field");
}

#[test]
fn hosts_that_are_frozen_and_killed_around_ticks_make_one_job_for_each() {
    let project = Project::with_probe("");
    let (sql, mut random) = (&project.sql, Rng::with_seed(9));
    sql.fetch_rows("select wasmill.schedule('s', '* * * * * *', 'probe', '\"count\"', tenant => n::text, catch_up => 'all') from generate_series(1, 20) as n");
    let mut hosts = [0; 3].map(|_| project.start_host("--lease 1s"));
    for round in 0..10 {
        let host = &mut hosts[random.usize(..3)];
        host.send_signal(Signal::STOP);
        sleep_ms(random.u64(300..1200));
        if round % 2 == 0 { host.send_signal(Signal::CONT) } else { *host = project.start_host("--lease 1s") }
    }
    sql.wait_until("(select count(*) from wasmill.jobs where state = 'succeeded') >= 160");
    let invalid_tenants = "select tenant from wasmill.jobs group by tenant
        having count(*) <> count(distinct run_at) or count(*) <> extract(epoch from max(run_at) - min(run_at)) + 1";
    assert_eq!(sql.fetch_rows(invalid_tenants), [""; 0]);
}

#[test]
fn after_an_outage_each_schedule_follows_its_catch_up_rule() {
    let project = Project::with_probe("");
    let sql = &project.sql;
    sql.fetch_rows(
        "select wasmill.schedule(rule, '0 0 1 1 *', 'probe', '\"count\"', catch_up => rule) from unnest('{all,latest,none}'::text[]) as rule;
         update wasmill.cron_schedule set next_tick = next_tick - interval '3 years', check_at = check_at - interval '3 years'",
    );
    let _host = project.start_host("");
    sql.wait_until("(select min(next_run_at) from wasmill.schedules) > now()");
    let fired = "select meta ->> 'schedule', extract(year from run_at) - extract(year from now()) from wasmill.jobs order by 1, 2";
    assert_eq!(sql.fetch_rows(fired), ["all|-2", "all|-1", "all|0", "latest|0"]);
}

#[test]
fn a_schedule_that_must_not_overlap_skips_ticks() {
    let project = Project::with_probe("");
    let _host = project.start_host("");
    let mut set = project.build_command("schedules set slow");
    set.args(["* * * * * *", "probe", r#"{"sleep_ms": 1500}"#, "--no-overlap"]).expect_success();
    project.sql.wait_until("(select count(*) from wasmill.jobs where state = 'succeeded') >= 2");
    assert_eq!(project.sql.get_peak_concurrency("true"), 1);
    assert_contains_all(
        &project.build_command("schedules list").expect_success(),
        &["slow", "* * * * * *", "NEXT RUNS"],
    );
    project.build_command("schedules remove slow").expect_success();
    assert_contains_all(&project.build_command("schedules remove slow").expect_failure(), &["no such schedule"]);
}

#[test]
fn a_plugins_schedules_follow_its_settings() {
    let project = Project::with_probe("[[schedule]]\ncron = '* * * * * *'\nargs = { echo = 7 }");
    let (sql, _host) = (&project.sql, project.start_host(""));
    sql.wait_until("exists (select from wasmill.jobs where result = '7')");
    project.deploy("probe.toml", "[[schedule]]\nname = 'nightly'\ncron = '0 3 * * *'\nzone = 'Europe/Berlin'");
    sql.wait_until("(select array_agg(name) from wasmill.schedules) = '{probe.toml#nightly}'");
    std::fs::remove_file(project.get_path("plugins/probe.wasm")).unwrap();
    sql.wait_until("not exists (select from wasmill.schedules)");
}
