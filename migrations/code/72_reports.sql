-- The reports of the dashboard and the metrics. None scans the history of jobs.

-- A histogram's median, 95th and 99th percentile and maximum. Each is up to 19% too high.
create or replace function wasmill.get_percentiles(buckets integer[], amounts float8[]) returns json
language sql immutable as $$
    select json_build_object(
        'p50', min(bound) filter (where fraction >= 0.5), 'p95', min(bound) filter (where fraction >= 0.95),
        'p99', min(bound) filter (where fraction >= 0.99), 'max', max(bound))
    from (
        select round(2 ^ (bucket / 4.0::float8)) as bound, sum(amount) over (order by bucket) / sum(amount) over () as fraction
        from unnest(buckets, amounts) as histogram (bucket, amount)
    ) as cumulative
    having count(*) > 0
$$;

create or replace function wasmill.list_queues() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    names text[] := array(
        -- Each scan is limited, so the queues with ready jobs have a scan of their own.
        with recursive with_ready_jobs (queue) as (
            select min(queue) from wasmill.queue_entry
            union all
            select (select min(queue) from wasmill.queue_entry where queue > with_ready_jobs.queue) from with_ready_jobs where queue is not null
        ), with_history (queue) as (
            -- Descending, so that each step reads a queue's newest job and not its pruned ones.
            select max(queue) from wasmill.job where queue <> 'default'
            union all
            select (select max(queue) from wasmill.job where queue <> 'default' and queue < with_history.queue)
            from with_history where queue is not null
        )
        select queue from (
            (select queue from with_ready_jobs limit 500) union (select queue from with_history limit 500) union select queue from wasmill.paused_queue
            union select unnest(queues) from wasmill.hosts union select 'default'
        ) as known where queue is not null);
    max_exact_count integer := greatest(100, least(20000, 50000 / cardinality(names)));
    estimated_total bigint := pg_stat_get_live_tuples('wasmill.queue_entry'::regclass);
    uncounted_by_queue jsonb := (select jsonb_object_agg(queue, job_count) from wasmill.uncounted_ready_jobs);
begin
    return (
        select json_agg(json_build_object(
            'queue', name,
            'paused', exists (select from wasmill.paused_queue where queue = name),
            -- The queues that are too long to count divide the remainder of Postgres's estimate.
            'ready', exact_count + coalesce((uncounted_by_queue -> name)::bigint, 0)
                + case when exact_count = max_exact_count then greatest(0, estimated_total - exact_total)::bigint / long_queue_count else 0 end,
            'estimated', exact_count = max_exact_count,
            'oldest_seconds', (wasmill.to_epoch_us(clock_timestamp()) - oldest_us) / 1e6::float8,
            'hosts', (select count(*) from wasmill.hosts where queues is null or known.name = any (queues))
        ) order by name)
        from (
            select name, exact_count, oldest_us, sum(exact_count) over () as exact_total,
                count(*) filter (where exact_count = max_exact_count) over () as long_queue_count
            from unnest(names) as name
            cross join lateral (
                select count(*) as exact_count, min(ready_us) as oldest_us
                from (select ready_us from wasmill.queue_entry where queue = name order by kind, priority, tenant, seq limit max_exact_count) as sample
            ) as sample_size
        ) as known
    );
end
$$;

-- The current counts, and those of the last 15 minutes.
create or replace function wasmill.get_overview() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
    select json_build_object(
        'now', now(),
        'ready', wasmill.estimate_ready_count(20000),
        'scheduled', wasmill.estimate_row_count('wasmill.scheduled_job', 20000),
        'waiting', wasmill.estimate_row_count('wasmill.waiting_job', 20000),
        'running', (select coalesce(sum(cardinality(job_ids)), 0) from wasmill.lease),
        'failed', (select count(*) from (select from wasmill.attempt where final_state = 'failed' limit 20000) as sample),
        'hosts', (select count(*) from wasmill.hosts),
        'periods', array(
            select json_build_object(
                'at', period,
                'succeeded', coalesce(sum(amount) filter (where series = 'outcome' and key = 'ok'), 0),
                'failures', coalesce(sum(amount) filter (
                    where series = 'outcome' and key not in ('ok', 'snoozed', 'released', 'cancelled')), 0),
                'backlog', sum(amount) filter (where series = 'backlog'),
                'pickup_us', wasmill.get_percentiles(
                    array_agg(bucket) filter (where series = 'pickup'), array_agg(amount) filter (where series = 'pickup')))
            from wasmill.statistic
            where series in ('outcome', 'pickup', 'backlog') and period > now() - interval '15 minutes'
            group by period order by period))
$$;

create or replace function wasmill.list_hosts() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select coalesce(json_agg(output_row order by name), '[]') from (
        select name, queues, cardinality(kinds) as plugins, listening, date_part('epoch', clock_skew) as clock_skew_seconds,
            started_at, seen_at
        from wasmill.hosts
    ) as output_row
$$;

-- Each kind's versions, and what its attempts have used since yesterday began.
create or replace function wasmill.get_plugin_report() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
    select coalesce(json_agg(output_row order by kind), '[]') from (
        select kind, json_agg(json_build_object('version', version, 'error', error, 'settings', settings, 'hosts', hosts)) as versions,
            (select wasmill.get_percentiles(array_agg(bucket), array_agg(amount)) from wasmill.statistic
                where series = 'fuel' and period = any (days) and key = kind) as fuel,
            (select wasmill.get_percentiles(array_agg(bucket), array_agg(amount)) from wasmill.statistic
                where series = 'memory' and period = any (days) and key = kind) as memory_bytes
        from (
            select kind, version, error, settings, array_agg(host order by host) as hosts
            from wasmill.plugins group by kind, version, error, settings
        ) as deployed,
        (values (array[date_trunc('day', now(), 'UTC'), date_trunc('day', now() - interval '24 hours', 'UTC')])) as recent (days)
        group by kind, days
    ) as output_row
$$;

-- The latest failed jobs, grouped by the first line of their error with its numbers replaced, except an HTTP status.
create or replace function wasmill.get_failure_report() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
    select coalesce(json_agg(output_row), '[]') from (
        select (select kind from wasmill.job where id = job_id) as kind, outcome,
            regexp_replace(split_part(wasmill.truncate_text(error, 200), E'\n', 1), '(?<!HTTP |[0-9])[0-9]+', '#', 'g') as cause,
            count(*) as jobs, max(job_id) as latest_job_id, max(finished_at) as latest_at
        from (
            select job_id, outcome, error, finished_at from wasmill.attempt where final_state = 'failed'
            order by job_id desc limit 5000
        ) as failed
        group by 1, 2, 3 order by jobs desc, latest_job_id desc limit 100
    ) as output_row
$$;

-- The tenants that used the most fuel on one day, in UTC.
create or replace function wasmill.get_tenant_report(days_ago integer) returns json
language sql stable security definer set search_path = pg_catalog, pg_temp set jit = off as $$
    select coalesce(json_agg(output_row), '[]') from (
        select nullif(key, '') as tenant,
            coalesce(sum(amount) filter (where bucket = 0), 0) as attempts,
            coalesce(sum(amount) filter (where bucket = 1), 0) as failures,
            coalesce(sum(amount) filter (where bucket = 2), 0) as fuel,
            coalesce(sum(amount) filter (where bucket = 3), 0) / 1e6 as seconds
        from wasmill.statistic
        where series = 'tenant' and period = date_trunc('day', now(), 'UTC') - days_ago * interval '24 hours'
            and key not in (select tenant from wasmill.tenant_erasure)
        group by key order by fuel desc limit 200
    ) as output_row
$$;

-- The jobs nearest to this one, by `after`, children and copies.
create or replace function wasmill.get_workflow(id bigint) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    max_jobs constant integer := 40;
    ids bigint[] := array[id];
    visited_count integer := 0;
    edges jsonb := '[]';
    edge record;
    is_truncated boolean := false;
begin
    perform wasmill.get_job_state(id);
    while visited_count < cardinality(ids) loop
        visited_count := visited_count + 1;
        for edge in
            (select parent_id as source, job_id as target, 'after' as link from wasmill.dependency where job_id = ids[visited_count] limit max_jobs)
            union all
            (select parent_id, job_id, 'after' from wasmill.dependency where parent_id = ids[visited_count] limit max_jobs)
            union all
            select parent_id, related.id, case when original_id is null then 'child' else 'retry' end from (
                select job.id, parent_id, original_id from wasmill.job where job.id = ids[visited_count] and parent_id is not null
                union all
                (select job.id, parent_id, original_id from wasmill.job where parent_id = ids[visited_count] limit max_jobs)
            ) as related
        loop
            if not array[edge.source, edge.target] <@ ids then
                is_truncated := is_truncated or cardinality(ids) = max_jobs;
                continue when cardinality(ids) = max_jobs;
                ids := ids || case edge.source when ids[visited_count] then edge.target else edge.source end;
            end if;
            edges := edges || to_jsonb(edge);
        end loop;
    end loop;
    return json_build_object(
        'jobs', wasmill.summarize_jobs(ids), 'cut', is_truncated, 'edges', array(select distinct jsonb_array_elements(edges)));
end
$$;
