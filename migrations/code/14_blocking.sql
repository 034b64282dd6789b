-- Moves jobs into and out of `waiting_job`. Whatever may unblock a job appends an admission request,
-- which `admit_jobs` processes.

create or replace function wasmill.get_order_resource_key(tenant text, order_key text) returns text
language sql stable as $$
    select 'order:' || octet_length(tenant)::text || ':' || tenant || order_key
$$;

-- Puts new jobs in `waiting_job` if they have an order key, parents or a limit. Returns whether it did.
create or replace function wasmill.block_new_jobs(template wasmill.job, ids bigint[], parent_ids bigint[]) returns boolean
language plpgsql as $$
declare
    blocking_key text := wasmill.get_order_resource_key(template.tenant, template.order_key);
begin
    if blocking_key is not null or parent_ids is not null then
        insert into wasmill.waiting_job (job_id, sort_order, priority, pending_parent_count, resource_key)
        select id, id, 0, coalesce(cardinality(parent_ids), 0), blocking_key from unnest(ids) as id;
    elsif template.run_at <= template.created_at then
        -- Claims would block them anyway, but the other jobs of their partition would wait for that.
        blocking_key := (
            select resource_key
            from unnest(wasmill.list_resource_keys(template.queue, template.kind, template.tenant, template.limit_key)) as resource_key
            where resource_key is not null and exists (select from wasmill.find_rule(resource_key) offset 0) limit 1);
        if blocking_key is not null then
            insert into wasmill.waiting_job (job_id, sort_order, flow_hash, priority, pending_parent_count, resource_key)
            select job_id, sort_order, flow_hash, template.priority, 0, blocking_key
            from wasmill.get_flow_hash(template.kind, template.queue, template.tenant) as flow_hash,
                wasmill.assign_sort_orders(blocking_key, flow_hash, template.priority, ids);
        end if;
    end if;

    if parent_ids is not null then
        insert into wasmill.dependency select id, unnest(parent_ids), false from unnest(ids) as id;
        insert into wasmill.admission_request (due_at, dependant_id, queue)
        select template.created_at, id, case when id = ids[1] then template.queue end from unnest(ids) as id;
    elsif blocking_key is null then
        return false;
    elsif blocking_key is distinct from current_setting('wasmill.last_requested_key', true) then
        insert into wasmill.admission_request (due_at, resource_key, queue)
        values (template.created_at, set_config('wasmill.last_requested_key', blocking_key, true), template.queue);
    end if;
    return true;
end
$$;

-- For jobs that will never run. Returns those that were waiting.
create or replace function wasmill.remove_waiting_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    removed_ids bigint[];
begin
    with deleted as (
        delete from wasmill.waiting_job where job_id = any (job_ids) returning job_id, resource_key
    ), requests as (
        insert into wasmill.admission_request (due_at, resource_key)
        select distinct now(), resource_key from deleted where resource_key is not null
    )
    select array_agg(job_id) into removed_ids from deleted;
    return removed_ids;
end
$$;

create or replace function wasmill.unblock_jobs(job_ids bigint[]) returns void
language plpgsql as $$
declare
    checked_at timestamptz := clock_timestamp();
    due_ids bigint[];
    delayed_ids bigint[];
    start_times timestamptz[];
begin
    if job_ids is null then
        return;
    end if;
    delete from wasmill.waiting_job where job_id = any (job_ids);
    select array_agg(id order by id) filter (where run_at <= checked_at),
        array_agg(id) filter (where run_at > checked_at), array_agg(run_at) filter (where run_at > checked_at)
    into due_ids, delayed_ids, start_times from wasmill.job where id = any (job_ids);
    perform wasmill.delay_jobs(delayed_ids, start_times);
    perform wasmill.add_entries(due_ids, keeps_position => false);
end
$$;

-- Gives the permit of each free order key to its oldest job.
create or replace function wasmill.advance_order_keys(resource_keys text[]) returns void
language plpgsql as $$
declare
    granted_ids bigint[];
begin
    with granted as (
        insert into wasmill.permit (job_id, resource_key)
        select job_id, resource_key
        from (select distinct unnest(resource_keys) order by 1) as requested (resource_key)
        cross join lateral (
            select job_id, pending_parent_count from wasmill.waiting_job
            where resource_key = requested.resource_key order by priority desc, sort_order limit 1
        ) as oldest
        where pending_parent_count = 0 and not exists (select from wasmill.permit where resource_key = requested.resource_key offset 0)
        returning job_id
    )
    select array_agg(job_id) into granted_ids from granted;
    perform wasmill.unblock_jobs(granted_ids);
end
$$;

-- Releases the limit permits of `ended_ids`, whose attempts have ended, and the order keys and dependants
-- of `finished_ids`, which are in a final state. Returns whether it added admission requests.
create or replace function wasmill.release_permits(ended_ids bigint[], finished_ids bigint[]) returns boolean
language plpgsql as $$
declare
    min_id bigint;
    max_id bigint;
    has_requests boolean := false;
begin
    select min(id), max(id) into min_id, max_id from (select unnest(ended_ids)) as job (id);
    if exists (select from wasmill.permit where job_id between min_id and max_id) then
        with deleted as (
            delete from wasmill.permit
            where job_id = any (ended_ids) and (resource_key not like 'order:%' or job_id in (select unnest(finished_ids)))
            returning resource_key
        )
        insert into wasmill.admission_request (due_at, resource_key) select distinct now(), resource_key from deleted;
        has_requests := found;
    end if;
    if exists (select from wasmill.dependency where parent_id between min_id and max_id) then
        insert into wasmill.admission_request (due_at, parent_id)
        select distinct now(), parent_id from wasmill.dependency where parent_id = any (finished_ids) and not met;
        has_requests := has_requests or found;
    end if;
    return has_requests;
end
$$;
