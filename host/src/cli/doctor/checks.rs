//! The checks of `wasmill doctor`. Each problem's message gives the cause and the fix.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use wasmill_queue::{Database, Health, Listener, Target};

use super::report::{Level, Report};

const MAX_CLOCK_SKEW_SECONDS: f64 = 5.0;

/// Stops early without a connection, a current schema or privileges, because the other checks need them.
pub async fn run_checks(database: &Database, listen_target: &Target) -> Result<Report> {
    let mut report = Report::default();
    check_connection_and_schema(database, &mut report).await;
    if report.has_error() {
        return Ok(report);
    }
    check_privileges(database, &mut report).await?;
    if report.has_error() {
        return Ok(report);
    }

    let requested_at = Instant::now();
    let health = database.get_health().await?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64();
    let local_skew_seconds = now - requested_at.elapsed().as_secs_f64() - health.clock_us as f64 / 1e6;

    check_notifications(database, listen_target, &health, &mut report).await;
    check_hosts(&health, &mut report);
    check_plugins(&health, &mut report);
    check_clocks(&health, local_skew_seconds, &mut report);
    check_server(&health, &mut report);
    check_installation(&health, &mut report);
    Ok(report)
}

async fn check_connection_and_schema(database: &Database, report: &mut Report) {
    let error = database.check_schema().await.err();
    let connection_error = error.as_ref().filter(|error| error.is_unreachable());
    let problem = connection_error.map(|error| format!("{error}. Check the connection string, and that Postgres runs"));
    report.add_check("connection", Level::Error, problem, "connected to the server");
    if connection_error.is_none() {
        report.add_check("schema", Level::Error, error.map(|error| error.to_string()), "up to date");
    }
}

async fn check_privileges(database: &Database, report: &mut Report) -> Result<()> {
    let (role, access) = database.get_role_access().await?;
    let problem = access.iter().all(|access| access == "enqueue" || access == "sql").then(|| {
        format!(
            "role {role} cannot read the queue or run a host. Run `wasmill grant {role} read` or `host` as the owner"
        )
    });
    report.add_check("privileges", Level::Error, problem, &format!("role {role} may {}", access.join(", ")));
    Ok(())
}

async fn check_notifications(database: &Database, listen_target: &Target, health: &Health, report: &mut Report) {
    let listen_error = Listener::connect(listen_target, database).await.err();
    let listen_problem = listen_error.map(|error| format!("hosts on this path only poll: {error}"));
    let setting_problem = health.is_notify_disabled.then(|| {
        "wasmill.notify is off, so jobs wait for a poll. Unless you use two-phase commit, reset it and call \
         wasmill.set_notify(true)"
            .to_owned()
    });
    let problems = listen_problem.into_iter().chain(setting_problem);
    report.add_check("notifications", Level::Warning, problems, "a test notification arrived");
    report.add_check("notification queue", Level::Error, health.notify_queue.get_warning(), "no listener is stuck");
}

fn check_hosts(health: &Health, report: &mut Report) {
    let no_hosts = health.hosts.is_empty().then(|| "no host is running. Start one with `wasmill run`".to_owned());
    let polling_hosts = health.hosts.iter().filter(|host| !host.is_listening).map(|host| {
        format!(
            "{} gets no notifications, and polls. Its log has the cause. Behind a pooler, give it --listen-url",
            host.name
        )
    });
    let problems = no_hosts.into_iter().chain(polling_hosts);
    report.add_check("hosts", Level::Warning, problems, &format!("{} running", health.hosts.len()));

    let failures =
        health.hosts.iter().flat_map(|host| host.failures.iter().map(|failure| format!("{} {failure}", host.name)));
    report.add_check("services", Level::Error, failures, "none is failing");
}

fn check_plugins(health: &Health, report: &mut Report) {
    let is_each_serving = health.rejected_plugins.iter().all(|plugin| plugin.is_serving);
    let rejections = health.rejected_plugins.iter().map(|plugin| {
        let effect = if plugin.is_serving { "serves its last good version" } else { "cannot run its jobs" };
        format!("{} rejected {}, and {effect}: {}", plugin.host, plugin.kind, plugin.error)
    });
    let level = if is_each_serving { Level::Warning } else { Level::Error };
    report.add_check("plugins", level, rejections, "none is rejected");

    let problems = health.unserved_backlogs.iter().map(|backlog| {
        let (kind, queue) = (&backlog.kind, &backlog.queue);
        if backlog.is_queue_served {
            format!(
                "{kind} jobs wait in queue {queue}, and none of its hosts has that plugin. Deploy {kind}.wasm, or see \
                 `wasmill plugins list`"
            )
        } else {
            format!("{kind} jobs wait in queue {queue}, which no host serves. Run a host with --queue {queue}")
        }
    });
    report.add_check("unserved jobs", Level::Error, problems, "none");
}

fn check_clocks(health: &Health, local_skew_seconds: f64, report: &mut Report) {
    let host_skews = health.hosts.iter().map(|host| (&*host.name, host.clock_skew_seconds));
    let skews = host_skews.chain([("this machine", local_skew_seconds)]);
    let problems = skews.filter(|(_, skew)| skew.abs() > MAX_CLOCK_SKEW_SECONDS).map(|(name, skew)| {
        format!(
            "{name} is {skew:+.0} s from the database. Leases are safe, but handlers read the wrong time. Run NTP on both"
        )
    });
    report.add_check("clocks", Level::Warning, problems, "synchronized with the database");
}

fn check_server(health: &Health, report: &mut Report) {
    let problems =
        health.old_snapshots.iter().map(|holder| format!("{holder}, so vacuum cannot remove dead rows. End it"));
    let ok_message = if health.can_read_all_sessions {
        "none"
    } else {
        "none visible. Grant pg_read_all_stats to the schema's owner to check other roles' sessions"
    };
    report.add_check("old snapshots", Level::Warning, problems, ok_message);

    let settings = [
        (
            health.is_durable,
            "fsync or synchronous_commit is off, so a crash can lose jobs or run them twice. Turn both on",
        ),
        (health.is_autovacuum_enabled, "autovacuum is off, so the queue's tables will grow without bound. Turn it on"),
    ];
    let problems = settings.into_iter().filter(|(is_enabled, _)| !is_enabled).map(|(_, problem)| problem.to_owned());
    report.add_check("server settings", Level::Warning, problems, "durable, with autovacuum");
}

fn check_installation(health: &Health, report: &mut Report) {
    let problem = health.has_public_access.then(|| {
        "PUBLIC may execute wasmill's functions, as after a restore without ACLs. Run `wasmill migrate`".to_owned()
    });
    report.add_check("access", Level::Error, problem, "nothing is public");
    let problem = health.is_counter_behind.then(|| {
        "the sequence wasmill.counter is behind the stored jobs, as after logical replication, so enqueue fails on \
         duplicate ids. Run `wasmill migrate`, or start a host"
            .to_owned()
    });
    report.add_check("job ids", Level::Error, problem, "the sequence is ahead of the stored jobs");
    report.add_check("schedules", Level::Error, health.failing_schedules.iter().cloned(), "none is failing");
}
