-- Records how attempts ended. Element n of every array here belongs to one job, and a short array reads as nulls.

-- Adds the children of jobs that are about to complete, and returns the parents that must be deferred.
--
-- It may take seconds, so it runs before the leases are locked for update. Its own locks allow
-- renewals and other completions, but no rescue of the lease and no cancel of the parent.
create or replace function wasmill.add_completed_children(lease_ids bigint[], parent_ids bigint[], children jsonb[])
returns bigint[] language plpgsql as $$
declare
    locked_lease_ids bigint[];
    locked_parent_ids bigint[];
    fenced_indexes integer[];
begin
    select array_agg(lease_id), array_agg(job_id), array_agg(child_groups) into lease_ids, parent_ids, children
    from unnest(lease_ids, parent_ids, children) as completion (lease_id, job_id, child_groups) where child_groups is not null;
    locked_lease_ids := array(select id from wasmill.lease where id = any (lease_ids) order by id for key share);
    locked_parent_ids := array(select id from wasmill.job where id = any (parent_ids) for no key update skip locked);
    fenced_indexes := wasmill.find_fenced_writers(locked_lease_ids, lease_ids, parent_ids);
    perform wasmill.add_children(job_id, child_groups)
    from unnest(parent_ids, children) with ordinality as completion (job_id, child_groups, n)
    where n <> all (fenced_indexes) and job_id in (select unnest(locked_parent_ids))
        and not exists (select from wasmill.cancel_request where job_id = completion.job_id offset 0);
    return array(select id from wasmill.job where id = any (parent_ids) except select unnest(locked_parent_ids));
end
$$;

-- Gives the deferred jobs the lease id 0, which no lease has, so that the fence excludes them.
create or replace function wasmill.exclude_deferred_jobs(
    inout lease_ids bigint[], inout deferred_ids bigint[], completed_ids bigint[], final_states text[]
) language plpgsql as $$
begin
    select array_agg(case when is_deferred then 0 else lease_id end), coalesce(array_agg(job_id) filter (where is_deferred), '{}')
    into lease_ids, deferred_ids
    from (
        select *, coalesce(final_state <> 'cancelled', false) and job_id in (select unnest(deferred_ids)) as is_deferred
        from unnest(lease_ids, completed_ids, final_states) as completion (lease_id, job_id, final_state)
    ) as completion;
end
$$;

-- Removes jobs from their leases. Returns the indexes of those that their lease did not hold.
create or replace function wasmill.remove_from_leases(locked_lease_ids bigint[], lease_ids bigint[], completed_ids bigint[])
returns integer[] language plpgsql as $$
declare
    fenced_indexes integer[];
begin
    with remaining as materialized (
        select id, cardinality(job_ids) as previous_count, array(
            select job_id from (select unnest(job_ids)) as leased (job_id)
            where (id, job_id) not in (select unnest(lease_ids), unnest(completed_ids))
        ) as job_ids
        from wasmill.lease where id = any (locked_lease_ids)
    ), deleted as (
        delete from wasmill.lease where id = any (array(select id from remaining where job_ids = '{}'))
    ), updated as (
        update wasmill.lease set job_ids = remaining.job_ids
        from remaining where lease.id = remaining.id and remaining.job_ids <> '{}'
    )
    -- The fence is stable, so it sees the leases as they were before this statement.
    select case
        when sum(previous_count - cardinality(job_ids)) = cardinality(completed_ids) then '{}'
        else wasmill.find_fenced_writers(locked_lease_ids, lease_ids, completed_ids)
    end into fenced_indexes from remaining;
    return fenced_indexes;
end
$$;

-- Requeues the jobs that have no final state. Returns the jobs that were not fenced, and those of them that have finished.
create or replace function wasmill.reschedule_jobs(
    completed_ids bigint[], outcomes wasmill.outcome[], final_states text[], delays_ms bigint[], fenced_indexes integer[],
    cancelled_ids bigint[], out ended_ids bigint[], out finished_ids bigint[]
) language plpgsql as $$
declare
    requeued_ids bigint[];
    delayed_ids bigint[];
    start_times timestamptz[];
begin
    select array_agg(job_id), array_agg(job_id) filter (where is_finished),
        array_agg(job_id) filter (where not is_finished and delay_ms is null),
        array_agg(job_id) filter (where not is_finished and delay_ms is not null),
        array_agg(clock_timestamp() + delay_ms * interval '1 ms') filter (where not is_finished and delay_ms is not null)
    into ended_ids, finished_ids, requeued_ids, delayed_ids, start_times
    from (
        select job_id, delay_ms, final_state is not null or outcome is not null and job_id = any (cancelled_ids) as is_finished
        from unnest(completed_ids, outcomes, final_states, delays_ms) with ordinality as completion (job_id, outcome, final_state, delay_ms, n)
        where n <> all (fenced_indexes) offset 0
    ) as completion;
    perform wasmill.delay_jobs(delayed_ids, start_times);
    perform wasmill.add_entries(requeued_ids, keeps_position => true);
end
$$;

-- A job with no outcome never started. A job with no final state runs again: after its delay, or at its
-- original position if it has none. A job that an open transaction is cancelling stays in its lease, and is
-- listed in `deferred_ids` to be sent again.
create or replace function wasmill.complete_jobs(
    lease_ids bigint[], completed_ids bigint[], attempts integer[] default '{}', outcomes wasmill.outcome[] default '{}',
    final_states text[] default '{}', charged_flags boolean[] default '{}', delays_ms bigint[] default '{}',
    results jsonb[] default '{}', errors text[] default '{}', log_texts text[] default '{}', fuel_amounts bigint[] default '{}',
    memory_sizes bigint[] default '{}', versions text[] default '{}', start_times_us bigint[] default '{}',
    finish_times_us bigint[] default '{}', children jsonb[] default '{}'
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    locked_lease_ids bigint[];
    deferred_ids bigint[] := '{}';
    fenced_indexes integer[];
    cancelled_ids bigint[] := '{}';
    ended_ids bigint[] := completed_ids;
    finished_ids bigint[] := completed_ids;
begin
    -- Add children.
    if children <> '{}' then
        deferred_ids := wasmill.add_completed_children(lease_ids, completed_ids, children);
    end if;

    -- Release the jobs from their leases.
    locked_lease_ids := array(select id from wasmill.lease where id = any (lease_ids) order by id for no key update);
    deferred_ids := deferred_ids || wasmill.find_pending_cancels(completed_ids);
    if deferred_ids <> '{}' then
        select * into lease_ids, deferred_ids from wasmill.exclude_deferred_jobs(lease_ids, deferred_ids, completed_ids, final_states);
    end if;
    fenced_indexes := wasmill.remove_from_leases(locked_lease_ids, lease_ids, completed_ids);

    -- Record the attempts.
    if exists (select from wasmill.cancel_request) then
        cancelled_ids := array(select job_id from wasmill.cancel_request where job_id = any (completed_ids));
    end if;
    insert into wasmill.attempt (
        job_id, attempt, outcome, final_state, charged, result, error, logs, fuel, memory_bytes, plugin_version,
        started_at, finished_at)
    select job_id, attempt, outcome, case when job_id = any (cancelled_ids) then 'cancelled' else final_state end,
        coalesce(charged, false), case when outcome = 'ok' then result end, error, logs, fuel, memory_bytes, version,
        to_timestamp(started_us / 1e6::float8), to_timestamp(finished_us / 1e6::float8)
    from (
        select generate_subscripts(completed_ids, 1), unnest(completed_ids), unnest(attempts), unnest(outcomes),
            unnest(final_states), unnest(charged_flags), unnest(results), unnest(errors), unnest(log_texts), unnest(fuel_amounts),
            unnest(memory_sizes), unnest(versions), unnest(start_times_us), unnest(finish_times_us)
    ) as completion (
        n, job_id, attempt, outcome, final_state, charged, result, error, logs, fuel, memory_bytes, version, started_us, finished_us)
    where outcome is not null and n <> all (fenced_indexes);

    -- Reschedule the unfinished jobs, and release the permits.
    if fenced_indexes <> '{}' or cardinality(array_remove(final_states, null)) < cardinality(completed_ids) then
        select * into ended_ids, finished_ids
        from wasmill.reschedule_jobs(completed_ids, outcomes, final_states, delays_ms, fenced_indexes, cancelled_ids);
    end if;
    return json_build_object(
        'fenced_count', cardinality(fenced_indexes) - cardinality(deferred_ids), 'deferred_ids', deferred_ids,
        'cancelled_count', cardinality(cancelled_ids), 'has_admission_requests', wasmill.release_permits(ended_ids, finished_ids));
end
$$;

-- Aborts a handler's transaction unless `complete_jobs` has recorded its success.
create or replace function wasmill.assert_completed(summary json) returns json
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    if summary ->> 'fenced_count' <> '0' or summary ->> 'cancelled_count' <> '0' then
        raise exception 'wasmill: the job was cancelled, or its lease was lost' using errcode = 'WM001';
    elsif json_array_length(summary -> 'deferred_ids') > 0 then
        -- Waiting would keep the handler's row locks, which the cancelling transaction may need.
        raise operator_intervention using message = 'wasmill: an open transaction is cancelling the job';
    end if;
    return summary;
end
$$;
