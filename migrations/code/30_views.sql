-- The views that users read. docs/sql.md describes the columns.

-- Each job's state, from the table that holds its id. No branch has a WHERE clause or a join: only then can Postgres push a join on
-- the job's id into every branch. The constant states let a filter skip whole branches.
create or replace view wasmill.job_location as
select * from (
    select job_id, 'ready' as state, 'queued' as source, null::timestamptz as run_at, null::integer as attempt,
        null::timestamptz as started_at, null::timestamptz as finished_at, null::jsonb as result, null::text as error
    from wasmill.queue_entry
    union all
    select id, 'ready', 'in_range', null::timestamptz, null::integer,
        null::timestamptz, null::timestamptz, null::jsonb, null::text
    from wasmill.job
    union all
    select job_id, 'scheduled', 'queued', run_at, null::integer,
        null::timestamptz, null::timestamptz, null::jsonb, null::text
    from wasmill.scheduled_job
    union all
    select job_id, 'waiting', 'queued', null::timestamptz, null::integer,
        null::timestamptz, null::timestamptz, null::jsonb, null::text
    from wasmill.waiting_job
    union all
    select job_id, 'running', 'leased', null::timestamptz, null::integer,
        claimed_at, null::timestamptz, null::jsonb, null::text
    -- Unnested in a subquery, or the planner would charge each row for every arm of the CASE below.
    from (select unnest(job_ids), claimed_at from wasmill.lease) as leased (job_id)
    union all
    select job_id, 'cancelled', 'requested', null::timestamptz, null::integer,
        null::timestamptz, requested_at, null::jsonb, null::text
    from wasmill.cancel_request
    union all
    select job_id, final_state, 'history', null::timestamptz, attempt - (outcome is null)::integer,
        started_at, finished_at, result, error
    from wasmill.attempt
) as location
where case source
    when 'queued' then not exists (select from wasmill.cancel_request where job_id = location.job_id)
    -- A range entry's first job is in the branch above. 64 is `get_max_range_size`, which a reader may not call.
    when 'in_range' then
        job_id > (select min(job_id) from wasmill.queue_entry where job_count > 1)
        and job_id < (select max(job_id) from wasmill.queue_entry where job_count > 1) + 64
        and job_id < (
            select job_id + job_count from wasmill.queue_entry
            where job_count > 1 and job_id between location.job_id - 64 and location.job_id - 1 order by job_id desc limit 1)
        and not exists (select from wasmill.cancel_request where job_id = location.job_id)
    when 'requested' then
        job_id < (
            select job_id + job_count from wasmill.queue_entry
            where job_id between location.job_id - 64 and location.job_id order by job_id desc limit 1)
        or exists (select from wasmill.scheduled_job where job_id = location.job_id offset 0)
        or exists (select from wasmill.waiting_job where job_id = location.job_id offset 0)
    else state is not null
end;

create or replace view wasmill.jobs as
select
    job.id,
    job.kind,
    job.queue,
    nullif(job.tenant, '') as tenant,
    location.state,
    job.args::jsonb as args,
    location.result,
    case location.source
        when 'history' then location.error
        else (select error from wasmill.attempt where job_id = job.id order by attempt desc limit 1)
    end as error,
    coalesce(
        location.attempt,
        (select coalesce(max(attempt), 0) from wasmill.attempt where job_id = job.id) + (location.source = 'leased')::integer
    ) as attempt,
    job.parent_id,
    job.created_at,
    coalesce(location.run_at, job.run_at) as run_at,
    location.started_at,
    location.finished_at,
    job.priority,
    job.max_attempts,
    job.meta,
    job.unique_key,
    job.order_key,
    job.limit_key,
    (select array_agg(parent_id order by parent_id) from wasmill.dependency where job_id = job.id) as after,
    (select jsonb_build_object('done', done, 'total', total) from wasmill.progress where job_id = job.id) as progress,
    job.original_id
from wasmill.job
join wasmill.job_location as location on location.job_id = job.id;

create or replace view wasmill.attempts as
select job_id, attempt, outcome::text, error, fuel, memory_bytes, plugin_version, logs, started_at, finished_at
from wasmill.attempt
where outcome is not null;

create or replace view wasmill.steps as
select job_id, name, repetition, value::jsonb, saved_at from wasmill.step;

create or replace view wasmill.limits as
select split_part(target, ':', 1) as scope, substr(target, strpos(target, ':') + 1) as name, concurrency, rate, per, burst
from wasmill.limit_rule;

create or replace view wasmill.schedules as
select name, nullif(tenant, '') as tenant, kind, args, queue, priority, cron, zone, catch_up, overlap,
    next_tick as next_run_at, last_job_id
from wasmill.cron_schedule;

-- A host updates its row at least every 30 seconds, and deletes it when it stops.
create or replace view wasmill.hosts as
select id, name, queues, kinds, listening, clock_skew, started_at, seen_at
from wasmill.host
where seen_at > now() - interval '90 seconds';

create or replace view wasmill.plugins as
select plugin.kind, hosts.name as host, plugin.version, plugin.error, plugin.settings
from wasmill.hosts
join wasmill.host using (id)
cross join jsonb_to_recordset(host.plugins) as plugin (kind text, version text, error text, settings jsonb);
