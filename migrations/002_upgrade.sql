-- Nothing here reads or locks `job` or `attempt`, so its duration does not depend on the history.

-- This mode blocks no reader or writer, so it can wait until Postgres has cancelled any autovacuum.
set local lock_timeout = '5s';
lock table wasmill.limit_rule, wasmill.ticket, wasmill.waiting, wasmill.nudge, wasmill.scheduled, wasmill.lease,
    wasmill.permit, wasmill.rate_use, wasmill.paused, wasmill.timetable, wasmill.tally, wasmill.host, wasmill.installation
    in share update exclusive mode;

-- One timeout for all the locks, below the default deadlock_timeout: if an application's
-- transaction takes two of them in the opposite order, this migration is the one that fails and retries.
set local lock_timeout = 0;
set local statement_timeout = '500ms';
lock table wasmill.limit_rule, wasmill.ticket, wasmill.waiting, wasmill.nudge, wasmill.scheduled, wasmill.lease,
    wasmill.permit, wasmill.rate_use, wasmill.paused, wasmill.timetable, wasmill.tally, wasmill.host, wasmill.installation;
set local statement_timeout = 0;
set local lock_timeout = '50ms';

alter table wasmill.ticket rename to queue_entry;
alter table wasmill.queue_entry rename size to job_count;
alter table wasmill.queue_entry rename added_by to marker_xid;
alter table wasmill.queue_entry rename added_from to marker_first_seq;
alter table wasmill.queue_entry rename woken_by to unblocked_by;
alter index wasmill.ticket_pkey rename to queue_entry_pkey;
alter index wasmill.ticket_lane rename to queue_entry_partition;
alter index wasmill.ticket_marker rename to queue_entry_marker;
alter index wasmill.ticket_bundle rename to queue_entry_range;

alter table wasmill.scheduled rename to scheduled_job;
alter index wasmill.scheduled_pkey rename to scheduled_job_pkey;
alter index wasmill.scheduled_run_at rename to scheduled_job_run_at;
-- A hash of the queue, kind, priority and tenant. Null in rows from schema 1.
alter table wasmill.scheduled_job add partition_hash bigint;
create index scheduled_job_partition on wasmill.scheduled_job (partition_hash, run_at) where partition_hash is not null;

alter table wasmill.waiting rename to waiting_job;
alter table wasmill.waiting_job rename turn to sort_order;
alter table wasmill.waiting_job rename flow to flow_hash;
alter table wasmill.waiting_job rename parents_left to pending_parent_count;
alter table wasmill.waiting_job rename gate to resource_key;
alter index wasmill.waiting_pkey rename to waiting_job_pkey;
alter index wasmill.waiting_gate rename to waiting_job_resource_key;
alter index wasmill.waiting_flow rename to waiting_job_flow;

alter table wasmill.permit rename gate to resource_key;
alter index wasmill.permit_gate rename to permit_resource_key;

alter table wasmill.nudge rename to admission_request;
alter table wasmill.admission_request rename gate to resource_key;
alter index wasmill.nudge_due_at rename to admission_request_due_at;
alter index wasmill.nudge_timer rename to admission_request_timer;
-- It has no primary key, and a published table needs a replica identity for its deletes.
alter table wasmill.admission_request replica identity full;

drop index wasmill.limit_rule_pattern;
create index limit_rule_prefix on wasmill.limit_rule (left(target, -1)) where target like '%*';

alter table wasmill.rate_use rename to rate_usage;
alter table wasmill.rate_usage rename gate to resource_key;
alter index wasmill.rate_use_pkey rename to rate_usage_pkey;
-- When a job last started under this rate limit, in seconds since the epoch.
alter table wasmill.rate_usage add used_at numeric not null default extract(epoch from now());

alter table wasmill.paused rename to paused_queue;
alter index wasmill.paused_pkey rename to paused_queue_pkey;

alter table wasmill.lease rename witnessed to started_job_ids;

alter table wasmill.timetable rename to cron_schedule;
alter index wasmill.timetable_pkey rename to cron_schedule_pkey;
alter index wasmill.timetable_check_at rename to cron_schedule_check_at;
alter index wasmill.timetable_plugin rename to cron_schedule_plugin;
-- Why the schedule's last tick could not be enqueued.
alter table wasmill.cron_schedule add error text;

alter table wasmill.tally rename to statistic;
alter index wasmill.tally_pkey rename to statistic_pkey;

delete from wasmill.host;
alter table wasmill.host rename team to host_group;
alter table wasmill.host
    -- The `[[schedule]]` tables of its plugins, by kind.
    add schedules jsonb not null,
    -- One message for each of its operations that keeps failing.
    add failures text[] not null;

alter table wasmill.installation
    add notify boolean not null default true,
    -- Idempotency keys include the job's creation time, except up to this id: those were issued without it.
    add last_untimed_id bigint not null default 0;
update wasmill.installation set last_untimed_id = (select last_value * is_called::integer from wasmill.counter);

-- The creation time that a copy made by `retry` inherits for its idempotency key.
create table wasmill.inherited_key (
    job_id bigint primary key,
    key_time_us bigint not null
);

-- The outcome of a deleted job, kept until its dependants have finished.
create table wasmill.retained_result (
    job_id bigint primary key,
    final_state text not null,
    result jsonb,
    deleted_at timestamptz not null,
    check_at timestamptz not null
);
create index retained_result_check_at on wasmill.retained_result (check_at);

-- Erased tenants whose usage a host has yet to delete.
create table wasmill.tenant_erasure (
    id uuid primary key default gen_random_uuid(),
    tenant text collate "C" not null
);

-- Always empty. Its table lock tells hosts whether any transaction is cancelling jobs.
create table wasmill.cancel_lock (id boolean primary key);

-- An application's call that waited for the locks above resumes in the old function body, which uses the
-- old names. The migrator drops these views once every such transaction has ended.
do $$
declare
    view_name text;
begin
    if to_regproc('wasmill.enqueue') is null then
        return;
    end if;
    create view wasmill.ticket (
        job_id, seq, ready_us, priority, has_history, has_limit_key, size, queue, kind, tenant, added_by, added_from, woken_by)
        as table wasmill.queue_entry;
    create view wasmill.scheduled as select job_id, run_at from wasmill.scheduled_job;
    create view wasmill.waiting (job_id, turn, flow, priority, parents_left, gate) as table wasmill.waiting_job;
    create view wasmill.nudge (due_at, parent_id, dependant_id, is_timer, gate, queue) as table wasmill.admission_request;
    create view wasmill.rate_use (gate) as table wasmill.rate_usage;
    create view wasmill.paused as table wasmill.paused_queue;
    create view wasmill.timetable as table wasmill.cron_schedule;
    create view wasmill.tally as table wasmill.statistic;
    foreach view_name in array
        '{ticket, scheduled, waiting, nudge, rate_use, paused, timetable, tally, whereabouts, bundle_surplus}'::text[]
    loop
        execute format('comment on view wasmill.%I is %L', view_name, 'obsolete');
    end loop;
end
$$;
