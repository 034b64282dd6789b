-- Dependencies: a job that names other jobs in `after` is their dependant, and they are its parents.

-- The row locks keep the parents from being deleted before their dependants are visible.
create or replace function wasmill.validate_parents(parent_ids bigint[], dependant_tenant text) returns bigint[]
language plpgsql as $$
begin
    perform wasmill.raise_invalid_parameter(
        case
            when tenant is not null then format('after names job %s, which belongs to another tenant', parent_id)
            when exists (select from wasmill.job where id = parent.parent_id offset 0)
                then format('after names job %s, which another transaction is deleting', parent_id)
            else format('after names job %s, which does not exist', coalesce(parent_id::text, 'null'))
        end,
        'Pass the ids of stored jobs that have this job''s tenant, or none.')
    from (
        select requested_id as parent_id, (select tenant from wasmill.job where id = requested_id for key share skip locked)
        from unnest(parent_ids) as requested_id offset 0
    ) as parent
    where tenant is null or dependant_tenant <> '' and tenant not in ('', dependant_tenant);
    return nullif(array(select distinct unnest(parent_ids) order by 1), '{}');
end
$$;

-- Marks the dependencies on finished parents as met: those on `parent_ids`, and those of `dependant_ids`.
-- Returns the resource keys of the order keys whose first job may now start.
create or replace function wasmill.resolve_dependencies(parent_ids bigint[], dependant_ids bigint[]) returns text[]
language plpgsql as $$
declare
    cancelled_ids bigint[];
    cancel_reasons text[];
    unblocked_ids bigint[];
    resource_keys text[];
begin
    with resolved as materialized (
        select edge.ctid, job_id, parent_id, state
        from (
            select ctid, job_id, parent_id from wasmill.dependency where parent_id = any (parent_ids) and not met
            union
            select ctid, job_id, parent_id from wasmill.dependency where job_id = any (dependant_ids) and not met
        ) as edge
        cross join lateral (select state from wasmill.get_final_state(parent_id) offset 0) as parent
        where state is not null and exists (select from wasmill.waiting_job where job_id = edge.job_id offset 0)
    ), marked as (
        update wasmill.dependency set met = true where ctid = any (array(select ctid from resolved))
    ), decremented as (
        insert into wasmill.waiting_job as dependant (job_id, priority, pending_parent_count)
        select job_id, 0, count(*) from resolved group by job_id
        on conflict (job_id) do update set pending_parent_count = dependant.pending_parent_count - excluded.pending_parent_count
        returning job_id, pending_parent_count, resource_key
    ), cancelled as materialized (
        select job_id, min(format('job %s, which it comes after, %s', parent_id,
            case state when 'failed' then 'failed' else 'was cancelled' end)) as reason
        from resolved where state <> 'succeeded' and not (select regardless from wasmill.job where id = job_id)
        group by job_id
    )
    select (select array_agg(job_id) from cancelled), (select array_agg(reason) from cancelled),
        array_agg(job_id order by job_id) filter (where resource_key is null),
        array_agg(resource_key) filter (where resource_key is not null)
    into cancelled_ids, cancel_reasons, unblocked_ids, resource_keys
    from decremented where pending_parent_count = 0 and job_id not in (select job_id from cancelled);

    if cancelled_ids is not null then
        perform wasmill.remove_waiting_jobs(cancelled_ids);
        perform wasmill.record_cancellations(cancelled_ids, cancel_reasons);
    end if;
    perform wasmill.unblock_jobs(unblocked_ids);

    -- A parent that finishes just as its dependant commits sees no edge, so each dependant is checked again.
    insert into wasmill.admission_request (due_at, dependant_id)
    select now() + least(interval '1 hour', interval '1 s' + 8 * (now() - created_at)), id
    from wasmill.job
    where id = any (array(select job_id from wasmill.waiting_job where job_id = any (dependant_ids) and pending_parent_count > 0));
    return resource_keys;
end
$$;

-- The parents of a running job, in id order from `after_id` on, up to about 1 MiB of results.
create or replace function wasmill.list_parents(dependant_id bigint, after_id bigint) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    parent record;
    page json[] := '{}';
    byte_count bigint := 0;
begin
    for parent in
        select parent_id as id, coalesce(outcome.final_state, 'cancelled') as state, outcome.result::text
        from wasmill.dependency
        left join lateral (
            (select final_state, result from wasmill.attempt where job_id = parent_id order by attempt desc limit 1)
            union all
            select final_state, result from wasmill.retained_result where job_id = parent_id
        ) as outcome on true
        where job_id = dependant_id and parent_id > after_id order by parent_id limit 2000
    loop
        page := page || to_json(parent);
        byte_count := byte_count + coalesce(octet_length(parent.result), 0);
        exit when byte_count > 1024 * 1024;
    end loop;
    return to_json(page);
end
$$;
