-- The maintenance task that processes admission requests, and unblocks the waiting jobs that may now run.

create or replace function wasmill.admit_jobs() returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    batch_size constant integer := 2000;
    checked_at timestamptz;
    due_rows tid[];
    request_count integer;
    rule_requests text[];
    parent_ids bigint[];
    dependant_ids bigint[];
    order_resources text[];
    limit_resources text[];
begin
    perform wasmill.lock_admission();
    -- After a crash the requests are still there, and the batch runs again.
    set local synchronous_commit = off;
    checked_at := clock_timestamp();
    due_rows := array(select ctid from wasmill.admission_request where due_at <= checked_at order by due_at limit batch_size);
    if cardinality(due_rows) = batch_size then
        -- The newest too, so that one tenant's backlog of requests does not delay the others' next jobs.
        due_rows := due_rows || array(
            select ctid from wasmill.admission_request where due_at <= checked_at order by due_at desc limit batch_size / 10);
    end if;
    with deleted as (delete from wasmill.admission_request where ctid = any (due_rows) returning *)
    select count(*),
        array_agg(parent_id) filter (where parent_id is not null),
        array_agg(dependant_id) filter (where dependant_id is not null),
        array_agg(resource_key) filter (where resource_key like 'order:%'),
        array_agg(distinct resource_key) filter (where resource_key not like 'order:%' and resource_key not like 'rule:%'),
        array_agg(resource_key) filter (where resource_key like 'rule:%')
    into request_count, parent_ids, dependant_ids, order_resources, limit_resources, rule_requests from deleted;

    if parent_ids is not null or dependant_ids is not null then
        order_resources := order_resources || wasmill.resolve_dependencies(parent_ids, dependant_ids);
    end if;
    if order_resources is not null then
        perform wasmill.advance_order_keys(order_resources);
    end if;
    if limit_resources is not null then
        perform wasmill.unblock_limited_jobs(limit_resources);
    end if;
    if rule_requests is not null then
        perform wasmill.expand_rule_requests(rule_requests);
        return 'more';
    end if;
    return wasmill.get_batch_status(request_count, batch_size);
end
$$;
