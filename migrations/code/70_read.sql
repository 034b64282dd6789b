-- The queries of the command line and the HTTP API.

-- In a SQL_ASCII database `left` counts bytes, and half a character would fail the whole response.
create or replace function wasmill.truncate_text(value text, max_length integer) returns text
language sql stable as $$
    select case
        when getdatabaseencoding() = 'SQL_ASCII' and octet_length(value) > max_length
            then regexp_replace(left(value, max_length), '[\xc0-\xff][\x80-\xbf]*$', '')
        else left(value, max_length)
    end
$$;

-- Without args and results, which can be large.
create or replace view wasmill.job_summary as
select id, kind, queue, tenant, state, attempt, wasmill.truncate_text(error, 500) as error,
    created_at, run_at, started_at, finished_at
from wasmill.jobs;

create or replace function wasmill.summarize_job(id bigint) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
    perform wasmill.get_job_state(id);
    return (select to_json(job_summary) from wasmill.job_summary where job_summary.id = summarize_job.id);
end
$$;

create or replace function wasmill.get_job(id bigint) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
    perform wasmill.get_job_state(id);
    return (
        select to_json(output_row) from (
            select jobs.*, job.depth, job.fuel, job.memory_bytes, wasmill.get_timeout_ms(job.timeout) as timeout_ms,
                (select concat_ws(
                    '-', installation.id, to_hex(wasmill.get_key_time(job.id, job.original_id, job.created_at, last_untimed_id)),
                    coalesce(job.original_id, job.id)) from wasmill.installation) as idempotency_key,
                array(
                    select recent from (select * from wasmill.attempts where job_id = jobs.id order by attempt desc limit 100) as recent
                    order by attempt) as attempts,
                array(
                    select recent from (select * from wasmill.steps where job_id = jobs.id order by saved_at desc limit 100) as recent
                    order by saved_at) as steps
            from wasmill.jobs, wasmill.job where jobs.id = get_job.id and job.id = get_job.id
        ) as output_row
    );
end
$$;

create or replace function wasmill.list_plugins() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select coalesce(json_agg(plugins order by kind, host), '[]') from wasmill.plugins
$$;

create or replace function wasmill.list_limits() returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select coalesce(json_agg(output_row order by scope, name), '[]') from (
        select scope, name, concurrency, rate, date_part('epoch', per) as per_seconds, burst from wasmill.limits
    ) as output_row
$$;

create or replace function wasmill.list_schedules(target_tenant text, max_rows integer) returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select coalesce(json_agg(output_row), '[]') from (
        select name, nullif(tenant, '') as tenant, kind, queue, cron, zone, catch_up, overlap, last_job_id,
            array[next_tick, second_tick, wasmill.find_next_tick(fields, zone, second_tick)] as next_runs
        from (
            select * from wasmill.cron_schedule where target_tenant is null or tenant = target_tenant order by check_at, name limit max_rows
        ) as soonest, wasmill.find_next_tick(fields, zone, next_tick) as second_tick
    ) as output_row
$$;
