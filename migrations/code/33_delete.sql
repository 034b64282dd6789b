-- Deletes jobs and tenants.

create or replace function wasmill.list_jobs_with_unfinished_dependants(job_ids bigint[]) returns setof bigint
language sql stable as $$
    select distinct parent_id from wasmill.dependency
    where parent_id = any (job_ids) and (select state from wasmill.get_final_state(job_id)) is null
$$;

-- Deletes finished jobs, and returns how many. It waits for their row locks.
create or replace function wasmill.delete_job_rows(job_ids bigint[]) returns bigint
language plpgsql as $$
declare
    holders wasmill.unique_holder[];
    deleted_count bigint;
    retained_ids bigint[] := job_ids;
begin
    with deleted as (delete from wasmill.job where id = any (job_ids) returning id, tenant, kind, unique_key)
    select count(*), array_agg(row(tenant, kind, unique_key, id, null)::wasmill.unique_holder) filter (where unique_key is not null)
    into deleted_count, holders from deleted;

    -- No dependant can be added any more. A fixed snapshot may not show them all, so then a host decides.
    if not wasmill.has_fixed_snapshot() then
        retained_ids := array(select * from wasmill.list_jobs_with_unfinished_dependants(job_ids));
    end if;
    insert into wasmill.retained_result
    select job_id, final_state, result, now(), now() from wasmill.attempt
    where job_id = any (retained_ids) and final_state <> 'cancelled';

    delete from wasmill.inherited_key where job_id = any (job_ids);
    delete from wasmill.attempt where job_id = any (job_ids);
    delete from wasmill.step where job_id = any (job_ids);
    delete from wasmill.progress where job_id = any (job_ids);
    delete from wasmill.dependency where job_id = any (job_ids);
    delete from wasmill.unique_holder where ctid = any (array(
        select holder.ctid from unnest(holders) as erased
        cross join lateral (
            select ctid from wasmill.unique_holder
            where (tenant, kind, key, job_id) = (erased.tenant, erased.kind, erased.key, erased.job_id)
            for update skip locked
        ) as holder));
    return deleted_count;
end
$$;

-- For hosts, which skip the jobs that an application's transaction has locked.
create or replace function wasmill.erase_unlocked_jobs(job_ids bigint[]) returns void
language plpgsql as $$
begin
    if job_ids <> '{}' then
        perform wasmill.delete_job_rows(array(select id from wasmill.job where id = any (job_ids) for update skip locked));
    end if;
end
$$;

-- Deletes the retained results that no job needs any more. Returns how many it checked.
create or replace function wasmill.check_retained_results(batch_size integer) returns integer
language plpgsql as $$
declare
    due_ids constant bigint[] := array(select job_id from wasmill.retained_result where check_at <= now() order by check_at limit batch_size);
begin
    delete from wasmill.retained_result
    where job_id = any (array(select unnest(due_ids) except select * from wasmill.list_jobs_with_unfinished_dependants(due_ids)));
    update wasmill.retained_result set check_at = now() + least(interval '10 minutes', interval '200 ms' + (now() - deleted_at) / 4)
    where job_id = any (due_ids);
    return cardinality(due_ids);
end
$$;

-- Finished jobs are deleted at once. The others are cancelled, and a host erases them when they have ended.
create or replace function wasmill.delete_jobs(ids bigint[]) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    unfinished_ids bigint[] := wasmill.lock_unfinished_jobs(ids);
    finished_ids bigint[];
begin
    insert into wasmill.cancel_request select unnest(unfinished_ids), clock_timestamp(), true
    on conflict (job_id) do update set erase = true;
    finished_ids := array(
        select id from wasmill.job where id = any (array(select unnest(ids) except select unnest(unfinished_ids))) order by id for update);
    -- One of them may have been committed only just now.
    finished_ids := array(select unnest(finished_ids) except select unnest(wasmill.filter_unfinished_jobs(finished_ids)));
    return cardinality(unfinished_ids) + wasmill.delete_job_rows(finished_ids);
end
$$;

create or replace function wasmill.erase_tenant(tenant text) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    erased_tenant text := wasmill.validate_name('tenant', coalesce(tenant, ''), 256);
    ids bigint[];
    deleted_count bigint := 0;
begin
    delete from wasmill.cron_schedule where cron_schedule.tenant = erased_tenant;
    delete from wasmill.limit_rule where target = 'tenant:' || erased_tenant and target not like '%*';
    -- Hosts write the tenant's usage, so they must be the ones to lock it.
    insert into wasmill.tenant_erasure (tenant) values (erased_tenant);

    ids := array(select id from wasmill.job where job.tenant = erased_tenant and job.tenant <> '');
    while ids <> '{}' loop
        deleted_count := deleted_count + wasmill.delete_jobs(ids);
        -- A job may have added children, or been retried, before it was locked.
        ids := array(select id from wasmill.job where parent_id = any (ids) except select unnest(ids));
    end loop;
    delete from wasmill.unique_holder where unique_holder.tenant = erased_tenant;
    return deleted_count;
end
$$;

create or replace function wasmill.get_usage_lock() returns bigint
language sql immutable as $$
    select hashtextextended('wasmill usage', 0)
$$;

-- The caller holds the admission lock.
create or replace function wasmill.erase_tenant_usage() returns void
language plpgsql as $$
declare
    tenants text[];
    resource_keys text[];
begin
    with deleted as (delete from wasmill.tenant_erasure returning tenant)
    select array_agg(distinct tenant), array_agg(distinct 'tenant:' || tenant) into tenants, resource_keys from deleted;
    if tenants is null then
        return;
    end if;
    perform pg_advisory_xact_lock(wasmill.get_usage_lock());
    delete from wasmill.statistic where series = 'tenant' and key = any (tenants);
    insert into wasmill.statistic select 'erased', clock_timestamp(), hashtextextended(tenant, 0), 0, 0 from unnest(tenants) as tenant;
    delete from wasmill.rate_usage where resource_key = any (array(select resource_key from wasmill.rate_usage where resource_key = any (resource_keys) for update skip locked));
    update wasmill.admission_request set due_at = now() where is_timer and resource_key = any (resource_keys);
end
$$;
