-- Enforces limits. A claim acquires the permits, so a limit counts exactly the leased jobs.
-- A job that cannot have them waits under the resource key that blocked it, and becomes ready again when
-- permits appear to be available. Unblocking too many or too few costs time, and never exceeds a limit.
--
-- No query here joins two arrays: a generic plan would do that in quadratic time.

-- How many more jobs may start now under this resource key. It returns no row without a rule.
create or replace function wasmill.get_available_permits(target_key text, now_seconds numeric)
returns table (slots bigint, tokens numeric, token_seconds numeric, burst integer, restored_at numeric)
language sql stable as $$
    select
        case when concurrency is not null then concurrency - (select count(*) from wasmill.permit where resource_key = target_key) end,
        floor(burst - (restored_at - now_seconds) / token_seconds), token_seconds, burst, restored_at
    from (
        select concurrency, burst, token_seconds,
            -- A start under an earlier, slower rule costs at most the current rule's whole burst.
            case when token_seconds is not null then greatest(now_seconds, (
                select least(restored_at, used_at + burst * token_seconds) from wasmill.rate_usage where resource_key = target_key))
            end as restored_at
        from (select *, round(extract(epoch from per) / rate, 12) + 1e-12 as token_seconds from wasmill.find_rule(target_key)) as rule
        offset 0
    ) as rule
$$;

-- A flow is one kind, queue and tenant. The flows that wait for one limit are served round-robin.
create or replace function wasmill.get_flow_hash(kind text, queue text, tenant text) returns bigint
language sql immutable as $$
    select hashtextextended(kind, hashtextextended(queue, hashtextextended(tenant, 0)))
$$;

-- Each flow continues from its own highest sort order, or from the resource key's lowest, so a new flow
-- does not wait behind another's backlog.
create or replace function wasmill.assign_sort_orders(target_key text, target_flow bigint, target_priority integer, job_ids bigint[])
returns table (job_id bigint, sort_order bigint)
language sql stable as $$
    -- Read once: a read for each job would scan the rows that the caller is inserting.
    select unnest(job_ids), generate_series(last_order + 1, last_order + cardinality(job_ids))
    from (
        select greatest(
            0,
            (select sort_order from wasmill.waiting_job
                where resource_key = target_key and priority = target_priority and sort_order >= 0 order by sort_order limit 1),
            (select sort_order from wasmill.waiting_job
                where flow_hash = target_flow and priority = target_priority and resource_key = target_key
                order by sort_order desc limit 1))
        offset 0
    ) as current_orders (last_order)
$$;

-- A job that the same resource key had unblocked returns to the front, with a negative sort order.
create or replace function wasmill.block_claimed_jobs(job_ids bigint[], resource_keys text[], front_flags boolean[]) returns void
language plpgsql as $$
begin
    insert into wasmill.waiting_job (job_id, sort_order, flow_hash, priority, pending_parent_count, resource_key)
    select job_id, case when is_front then job_id - (1::bigint << 62) else sort_order end, flow_hash, priority, 0, resource_key
    from (
        select resource_key, is_front, flow_hash, priority, array_agg(id order by id) as ids
        from unnest(job_ids, resource_keys, front_flags) as blocked (id, resource_key, is_front)
        cross join lateral (
            select wasmill.get_flow_hash(kind, queue, tenant) as flow_hash, priority from wasmill.job where id = blocked.id limit 1
        ) as job
        group by resource_key, is_front, flow_hash, priority
    ) as per_flow
    cross join lateral wasmill.assign_sort_orders(resource_key, flow_hash, priority, ids);
end
$$;

-- Gives permits to the jobs that were running when their limit was set.
create or replace function wasmill.add_permits_for_running_jobs() returns void
language plpgsql as $$
begin
    update wasmill.limit_rule set counted = true
    where target = any (array(select target from wasmill.limit_rule where not counted for update skip locked));
    if found then
        insert into wasmill.permit (job_id, resource_key)
        select job_id, resource_key
        from (select job_ids from wasmill.lease order by id for share) as lease
        cross join unnest(job_ids) as job_id
        cross join unnest((select wasmill.list_resource_keys(queue, kind, tenant, limit_key) from wasmill.job where id = job_id))
            as resource_key
        where (select concurrency from wasmill.find_rule(resource_key)) is not null
        on conflict do nothing;
    end if;
end
$$;

-- Hashed into 32 buckets, because the lock table cannot hold one lock for each key. Returns false if a
-- frozen host's claim holds one of them.
create or replace function wasmill.try_lock_resources(resource_keys text[]) returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
    perform pg_advisory_xact_lock(hashtext('wasmill resource'), bucket)
    from (select distinct hashtext(resource_key) & 31 as bucket from unnest(resource_keys) as resource_key order by 1) as buckets;
    perform wasmill.add_permits_for_running_jobs();
    return true;
exception when lock_not_available then
    return false;
end
$$;

-- Gives each job all of its permits or none, earlier jobs first. Returns the jobs that it has blocked.
create or replace function wasmill.acquire_permits(job_ids bigint[], unblocking_keys text[]) returns bigint[]
language plpgsql as $$
declare
    resource_keys text[];
    -- For each resource key, the indexes of the jobs that need it. As text, since arrays cannot be ragged.
    index_lists text[];
    is_locked boolean;
    now_seconds numeric;
    blocked_indexes integer[];
    blocking_keys text[];
    blocked_ids bigint[];
    previous_keys text[];
begin
    select array_agg(resource_key), array_agg(job_indexes) into resource_keys, index_lists
    from (
        select resource_key, array_agg(n::integer order by n)::text as job_indexes
        from unnest(job_ids) with ordinality as taken (job_id, n)
        cross join unnest((select wasmill.list_resource_keys(queue, kind, tenant, limit_key) from wasmill.job where id = job_id))
            as resource_key
        where resource_key is not null group by resource_key offset 0
    ) as per_key
    where exists (select from wasmill.find_rule(resource_key));
    if resource_keys is null then
        return null;
    end if;
    is_locked := wasmill.try_lock_resources(resource_keys);
    now_seconds := extract(epoch from clock_timestamp());

    with resource as materialized (
        select resource_key, job_indexes::integer[], available.*,
            case when is_locked then greatest(0, least(slots, tokens)) else 0 end as permit_count
        from unnest(resource_keys, index_lists) as needed (resource_key, job_indexes)
        cross join lateral wasmill.get_available_permits(resource_key, now_seconds) as available
    ), blocked as materialized (
        select distinct on (n) n, resource_key
        from resource, unnest(job_indexes[least(permit_count, 1e6)::integer + 1:]) as n order by n, permit_count
    ), granted as materialized (
        select resource_key, job_ids[n] as job_id, slots, token_seconds, restored_at
        from resource, unnest(job_indexes) as n where n not in (select n from blocked)
    ), inserted_permits as (
        insert into wasmill.permit (job_id, resource_key) select job_id, resource_key from granted where slots is not null
    ), consumed_tokens as (
        insert into wasmill.rate_usage (resource_key, restored_at, used_at)
        select resource_key, min(restored_at) + count(*) * min(token_seconds), now_seconds
        from granted where token_seconds is not null group by resource_key
        on conflict (resource_key) do update set restored_at = excluded.restored_at, used_at = excluded.used_at
    )
    select array_agg(n), array_agg(resource_key) into blocked_indexes, blocking_keys from blocked;
    if blocked_indexes is null then
        return null;
    end if;

    select array_agg(job_id order by n), array_agg(previous_key order by n) into blocked_ids, previous_keys
    from unnest(job_ids, unblocking_keys) with ordinality as taken (job_id, previous_key, n) where n = any (blocked_indexes);
    perform wasmill.block_claimed_jobs(blocked_ids, blocking_keys, array(
        select coalesce(blocking_key = previous_key, false) from unnest(blocking_keys, previous_keys) as job (blocking_key, previous_key)));
    -- A resource key whose unblocked job is now blocked by another key has a permit for the next job.
    insert into wasmill.admission_request (due_at, resource_key)
    select distinct now(), resource_key from unnest(blocking_keys || previous_keys) as resource_key where resource_key is not null;
    return blocked_ids;
end
$$;

-- Makes as many jobs ready as each resource key has permits for, and sets a timer where more remain.
create or replace function wasmill.unblock_limited_jobs(resource_keys text[]) returns void
language plpgsql as $$
declare
    max_per_key constant integer := greatest(20, 4000 / cardinality(resource_keys));
    -- Covers an unblocked job that never reaches a claim, because it was cancelled.
    recheck_seconds constant numeric := 5;
    now_seconds numeric := extract(epoch from clock_timestamp());
    unblocked_ids bigint[];
    unblocking_keys text[];
begin
    with resource as materialized (
        select resource_key, available.*, greatest(0, least(slots, tokens, max_per_key))::integer as quota
        from unnest(resource_keys) as requested (resource_key)
        left join lateral wasmill.get_available_permits(resource_key, now_seconds) as available on true
        where exists (select from wasmill.waiting_job where waiting_job.resource_key = requested.resource_key offset 0)
    ), candidates as materialized (
        select resource.*, array(
            select job_id from wasmill.waiting_job where waiting_job.resource_key = resource.resource_key
            order by priority desc, sort_order limit quota + 1
        ) as next_ids
        from resource
    ), timer as (
        insert into wasmill.admission_request (due_at, resource_key, is_timer)
        select to_timestamp(case
            when quota = max_per_key then now_seconds + 0.01
            when tokens <= quota then greatest(now_seconds + 0.005, restored_at + (quota + 1 - burst) * token_seconds)
            else now_seconds + recheck_seconds
        end), resource_key, true
        from candidates where cardinality(next_ids) > quota and (slots is null or slots > 0)
        on conflict (resource_key) where is_timer do update set due_at = excluded.due_at
    )
    select array_agg(job_id), array_agg(resource_key) into unblocked_ids, unblocking_keys
    from candidates, unnest(next_ids[:quota]) as job_id;

    if unblocked_ids is null then
        return;
    end if;
    delete from wasmill.waiting_job where job_id = any (unblocked_ids);

    -- No host will claim a job of a paused or unserved flow, so it must not use up the key's quota.
    -- Its whole flow becomes ready, and a later claim blocks those jobs again.
    with flows as materialized (
        select kind, queue, priority, resource_key, array_agg(distinct tenant) as tenants
        from unnest(unblocked_ids, unblocking_keys) as unblocked (id, resource_key)
        cross join lateral (select kind, queue, priority, tenant from wasmill.job where id = unblocked.id limit 1) as job
        group by kind, queue, priority, resource_key
    ), stalled as materialized (
        select resource_key, priority, wasmill.get_flow_hash(kind, queue, unnest(tenants)) as flow_hash from flows
        where (kind, queue) not in (
            select kind, queue from (select distinct kind, queue from flows offset 0) as pair
            where wasmill.is_served(kind, queue) and not exists (select from wasmill.paused_queue where queue = pair.queue))
    ), requests as (
        insert into wasmill.admission_request (due_at, resource_key) select distinct now(), resource_key from stalled
    ), deleted as (
        delete from wasmill.waiting_job
        where job_id = any (array(
            select job_id from stalled cross join lateral (
                select job_id from wasmill.waiting_job
                where (flow_hash, priority, resource_key) = (stalled.flow_hash, stalled.priority, stalled.resource_key)
                order by sort_order limit max_per_key
            ) as stalled_jobs))
        returning job_id
    )
    select unblocked_ids || array_agg(job_id order by job_id) into unblocked_ids from deleted;
    perform wasmill.add_entries(unblocked_ids, keeps_position => false, unblocking_keys => unblocking_keys);
end
$$;
