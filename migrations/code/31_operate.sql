-- The operator's functions for existing jobs and queues. docs/sql.md describes these functions.

create or replace function wasmill.get_job_state(target_job_id bigint) returns text
language plpgsql set search_path = pg_catalog, pg_temp
set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    found_state text := (select state from wasmill.job_location where job_id = target_job_id);
begin
    if found_state is null then
        raise no_data_found using message = format('wasmill: there is no job %s', coalesce(target_job_id::text, 'null')),
            hint = 'Check the id. Finished jobs are removed after their retention time.';
    end if;
    return found_state;
end
$$;

create or replace function wasmill.cancel_jobs(ids bigint[]) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    cancelled_count bigint;
begin
    ids := wasmill.lock_unfinished_jobs(ids);
    insert into wasmill.cancel_request (job_id, requested_at) select unnest(ids), clock_timestamp() on conflict do nothing;
    get diagnostics cancelled_count = row_count;
    return cancelled_count;
end
$$;

create or replace function wasmill.cancel(id bigint) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if wasmill.get_job_state(id) in ('succeeded', 'failed', 'cancelled') then
        return false;
    end if;
    -- A running job may have an earlier request, and may also have finished just now.
    return wasmill.cancel_jobs(array[id]) = 1 or wasmill.filter_unfinished_jobs(array[id]) <> '{}';
end
$$;

create or replace function wasmill.pause(queue text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    insert into wasmill.paused_queue values (wasmill.validate_name('queue', coalesce(queue, ''), 128)) on conflict do nothing
$$;

create or replace function wasmill.resume(queue text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select wasmill.validate_name('queue', coalesce(queue, ''), 128);
    with resumed as (delete from wasmill.paused_queue where paused_queue.queue = resume.queue returning queue)
    insert into wasmill.admission_request (due_at, queue) select now(), queue from resumed
$$;

create or replace function wasmill.set_retention(state text, keep interval) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    update wasmill.retention set keep = wasmill.validate_interval('keep', set_retention.keep, '0')
    where retention.state = set_retention.state;
    if not found then
        perform wasmill.raise_invalid_parameter(
            format('%s is not a final state', to_json(state)), 'Pass ''succeeded'', ''failed'' or ''cancelled''.');
    end if;
    update wasmill.installation set prune_at = clock_timestamp();
end
$$;

create or replace function wasmill.set_notify(enabled boolean) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if enabled is null then
        perform wasmill.raise_invalid_parameter('enabled is null', 'Pass true or false.');
    end if;
    update wasmill.installation set notify = enabled;
end
$$;
