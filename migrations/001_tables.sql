-- A job is written once. Its state is the one place that holds its id: `waiting`, `scheduled`,
-- `ticket`, a `lease`, or an `attempt` row with a final state. docs/internals.md gives the reasons.
--
-- There are no foreign keys: each would add a row lock to every claim.

create type wasmill.outcome as enum (
    'ok', 'error', 'trap', 'out_of_fuel', 'out_of_memory', 'timeout',
    'snoozed', 'released', 'cancelled', 'lost'
);

-- Numbers both jobs and tickets, so a first ticket can reuse its job's id.
create sequence wasmill.counter as bigint;

create table wasmill.job (
    id bigint primary key,
    created_at timestamptz not null,
    run_at timestamptz not null,
    priority integer not null,
    kind text collate "C" not null,
    queue text collate "C" not null,
    -- '' is no tenant, which keeps index lookups on plain equality.
    tenant text collate "C" not null,
    -- JSON as text: enqueue renders it anyway to measure it, and claims send it as it is.
    args text not null,
    max_attempts integer,
    fuel bigint,
    memory_bytes bigint,
    timeout interval,
    meta jsonb,
    parent_id bigint,
    -- For a copy made by `retry`: the first job of the line, which gives the idempotency key.
    original_id bigint,
    -- How many handlers stand between this job and the application.
    depth integer,
    unique_key text collate "C",
    order_key text collate "C",
    limit_key text collate "C",
    -- Whether it runs although a job that it comes after has failed. Null if it comes after none.
    regardless boolean
);
create index job_kind on wasmill.job (kind, id);
create index job_queue on wasmill.job (queue, id) where queue <> 'default';
create index job_tenant on wasmill.job (tenant, id) where tenant <> '';
create index job_parent on wasmill.job (parent_id) where parent_id is not null;

-- A job that may be claimed now. A lane is one (queue, kind, priority, tenant).
-- Rows are never updated, which lets a claim delete them by ctid.
create table wasmill.ticket (
    job_id bigint primary key,
    seq bigint not null,
    -- When it was issued, in microseconds since the Unix epoch.
    ready_us bigint not null,
    priority integer not null,
    has_history boolean not null,
    has_limit_key boolean not null,
    -- Above one in a bundle, which stands for that many jobs from `job_id` on. Its seq is that id.
    size smallint not null default 1,
    queue text collate "C" not null,
    kind text collate "C" not null,
    tenant text collate "C" not null,
    -- Set on the last ticket that a statement adds to a lane, the marker. It tells hosts which
    -- transaction added tickets, and from which seq.
    added_by xid8,
    added_from bigint,
    -- The gate that let this job go. If that gate turns it back, it returns to the front.
    woken_by text collate "C"
) with (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = off);
create index ticket_lane on wasmill.ticket (queue, kind, priority, tenant, seq);
create index ticket_marker on wasmill.ticket (added_by) where added_by is not null;
create index ticket_bundle on wasmill.ticket (job_id) where size > 1;

create table wasmill.scheduled (
    job_id bigint primary key,
    run_at timestamptz not null
) with (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = off);
create index scheduled_run_at on wasmill.scheduled (run_at);

-- A gate is what jobs line up at. Its name starts with 'kind:', 'tenant:' or 'limit_key:' for a
-- limit, and with 'order:' for an order key.
-- Only the holder of the admission lock changes or removes a row.
create table wasmill.waiting (
    job_id bigint primary key,
    turn bigint,
    -- At a limit, a hash of the tenant, queue and kind. Flows take turns.
    flow bigint,
    priority integer not null,
    parents_left integer not null,
    gate text collate "C"
) with (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = off);
create index waiting_gate on wasmill.waiting (gate, priority desc, turn) where gate is not null;
create index waiting_flow on wasmill.waiting (flow, priority, gate, turn) where flow is not null;

-- A limit's permit lasts for one attempt, and an order key's until the job is finished.
create table wasmill.permit (
    job_id bigint,
    gate text collate "C",
    primary key (job_id, gate)
) with (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = off);
create index permit_gate on wasmill.permit (gate);

-- A reason to look at a gate, a finished parent or a dependant. Producers only ever append, so
-- they wait for nobody.
create table wasmill.nudge (
    due_at timestamptz not null,
    parent_id bigint,
    dependant_id bigint,
    is_timer boolean not null default false,
    gate text collate "C",
    -- Set by producers, to notify this queue's hosts.
    queue text collate "C"
) with (autovacuum_vacuum_scale_factor = 0.01, vacuum_truncate = off);
create index nudge_due_at on wasmill.nudge (due_at);
create unique index nudge_timer on wasmill.nudge (gate) where is_timer;

create table wasmill.limit_rule (
    -- A gate, or with a final * every gate that starts so.
    target text collate "C" primary key,
    concurrency integer,
    rate integer,
    per interval,
    burst integer,
    -- Whether the jobs that were running when it was set have been given permits.
    counted boolean not null
);
create index limit_rule_pattern on wasmill.limit_rule (length(target) desc) where target like '%*';
create index limit_rule_new on wasmill.limit_rule (target) where not counted;

-- When a gate's allowance will be whole again, in seconds since the epoch.
create table wasmill.rate_use (
    gate text collate "C" primary key,
    restored_at numeric not null
) with (fillfactor = 70);

create table wasmill.dependency (
    job_id bigint,
    parent_id bigint,
    met boolean not null,
    primary key (job_id, parent_id)
) with (fillfactor = 70);
create index dependency_parent on wasmill.dependency (parent_id);

-- The latest job to be given each key. Hosts never write here, so an application's open
-- transaction holds back only other producers of the same key.
create table wasmill.unique_holder (
    tenant text collate "C",
    kind text collate "C",
    key text collate "C",
    job_id bigint not null,
    throttled_until timestamptz,
    primary key (tenant, kind, key)
);

create table wasmill.paused (queue text collate "C" primary key);

-- The unfinished jobs of one claim. The id is random, so it stays unique across a failover.
create table wasmill.lease (
    id bigint primary key,
    host_id bigint not null,
    claimed_at timestamptz not null,
    expires_at timestamptz not null,
    job_ids bigint[] not null,
    -- Jobs with a lost attempt that the host has vouched for starting again.
    witnessed bigint[] not null default '{}'
) with (vacuum_truncate = off);
-- Compressing an array that lives for milliseconds costs more than writing it.
alter table wasmill.lease alter job_ids set storage external;

create table wasmill.attempt (
    job_id bigint not null,
    started_at timestamptz,
    finished_at timestamptz not null,
    fuel bigint,
    memory_bytes bigint,
    attempt integer not null,
    -- Null where a job ended without running: cancelled while it waited.
    outcome wasmill.outcome,
    -- Whether it counts towards max_attempts or, when lost, towards the limit on losses.
    charged boolean not null,
    -- 'succeeded', 'failed' or 'cancelled' on a job's last row. Text, so that a filter on the
    -- `jobs` view reaches the index below.
    final_state text,
    plugin_version text,
    result jsonb,
    error text,
    logs text,
    primary key (job_id, attempt)
);
create index attempt_unsuccessful on wasmill.attempt (final_state, job_id) where final_state <> 'succeeded';

-- Kept apart from the job, so that an application's open transaction locks nothing a host needs.
create table wasmill.cancel_request (
    job_id bigint primary key,
    requested_at timestamptz not null,
    -- Delete the job once it has ended.
    erase boolean not null default false
) with (vacuum_truncate = off);

-- Text, so that a handler gets back exactly what it saved.
create table wasmill.step (
    job_id bigint,
    saved_at timestamptz not null,
    -- Counts the earlier steps of the same name.
    repetition integer,
    name text collate "C",
    value text not null,
    primary key (job_id, name, repetition)
);

create table wasmill.progress (
    job_id bigint primary key,
    done bigint not null,
    total bigint
);

-- The values that each field of a cron expression allows. Day 0 is the last of the month.
create type wasmill.cron as (
    seconds integer[], minutes integer[], hours integer[], days integer[], months integer[], weekdays integer[],
    -- Both day fields are restricted, so a date need match only one.
    either_day boolean
);

create table wasmill.timetable (
    tenant text collate "C",
    name text collate "C",
    kind text collate "C" not null,
    args jsonb not null,
    queue text collate "C" not null,
    priority integer not null,
    cron text not null,
    fields wasmill.cron not null,
    zone text not null,
    catch_up text not null,
    overlap boolean not null,
    from_plugin boolean not null,
    next_tick timestamptz not null,
    -- The next tick, or later while no host has the plugin that declared it.
    check_at timestamptz not null,
    last_job_id bigint,
    primary key (tenant, name)
);
create index timetable_check_at on wasmill.timetable (check_at);
create index timetable_plugin on wasmill.timetable (kind) where from_plugin;

create table wasmill.host (
    id bigint primary key,
    name text not null,
    -- Hosts of one team serve the same queues and kinds, so any of them can take the same jobs.
    team text not null,
    -- Null is every queue.
    queues text[] collate "C",
    kinds text[] collate "C" not null,
    plugins jsonb not null,
    listening boolean not null,
    clock_skew interval not null,
    started_at timestamptz not null,
    seen_at timestamptz not null
);

-- Sums that hosts keep, so that no report has to read the history.
--   Per 5 seconds: 'outcome' by outcome, 'pickup' as a histogram of microseconds, and 'backlog'.
--   Per day and kind: 'fuel' and 'memory' as histograms.
--   Per day and tenant: 'tenant', whose buckets 0 to 3 are attempts, failures, fuel and microseconds.
--   For an hour after a tenant is erased: 'erased', by a hash of its name.
-- Bucket b of a histogram counts the values up to 2 ^ (b / 4).
create table wasmill.tally (
    series text collate "C",
    period timestamptz,
    key text collate "C",
    bucket integer,
    amount double precision not null,
    primary key (series, period, key, bucket)
) with (fillfactor = 70);

create table wasmill.retention (
    state text primary key,
    -- Null keeps jobs until someone removes them.
    keep interval
);
insert into wasmill.retention values ('succeeded', '7 days'), ('cancelled', '7 days'), ('failed', null);

create table wasmill.installation (
    -- Keeps idempotency keys apart between databases that call the same service.
    id uuid primary key default gen_random_uuid(),
    -- One pass of pruning is shared by all hosts: the last id it saw, and when it may go on.
    pruned_to bigint not null default 0,
    prune_at timestamptz not null default now()
);
insert into wasmill.installation default values;

-- Each job leaves dead rows in these tables, faster than autovacuum clears them at its default pace.
alter table wasmill.job set (autovacuum_vacuum_cost_limit = 2000);
alter table wasmill.ticket set (autovacuum_vacuum_cost_limit = 2000);
alter table wasmill.lease set (autovacuum_vacuum_cost_limit = 2000);
alter table wasmill.attempt set (autovacuum_vacuum_cost_limit = 2000);

do $$
begin
    alter table wasmill.job alter args set compression lz4;
    alter table wasmill.attempt alter result set compression lz4, alter logs set compression lz4;
exception when feature_not_supported then
    -- A server built without lz4 keeps the slower pglz.
    null;
end
$$;
