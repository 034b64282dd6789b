-- The maintenance task that deletes finished jobs after their retention.

-- Those of these finished jobs that must stay: for a dependant or its retry to read, to show that
-- their original has been retried, or to hold a throttle.
create or replace function wasmill.filter_referenced_jobs(job_ids bigint[]) returns setof bigint
language plpgsql as $$
begin
    return query
    select parent_id from wasmill.dependency
    where parent_id = any (job_ids) and (select state from wasmill.get_final_state(job_id)) is distinct from 'succeeded';
    if exists (select from wasmill.job where parent_id is not null) then
        return query
        select id from wasmill.job as copy
        where id = any (job_ids) and original_id is not null and exists (select from wasmill.job where id = copy.parent_id offset 0);
    end if;
    if exists (select from wasmill.unique_holder) then
        return query
        select id from wasmill.job where id = any (job_ids) and unique_key is not null and (
            select job_id = job.id and throttled_until > now() from wasmill.unique_holder
            where (tenant, kind, key) = (job.tenant, job.kind, job.unique_key));
    end if;
end
$$;

-- Locking each row first would cost as much WAL as deleting it, so that is only the fallback.
create or replace function wasmill.try_delete_job_rows(job_ids bigint[]) returns boolean
language plpgsql set lock_timeout = '10ms' as $$
begin
    perform wasmill.delete_job_rows(job_ids);
    return true;
exception when lock_not_available then
    return false;
end
$$;

-- Ids increase with time and no job finishes before it is created,
-- so a scan from the lowest id finds them all, and attempts need no index on their time.
create or replace function wasmill.prune_jobs() returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    batch_size constant integer := 5000;
    checked_at timestamptz := clock_timestamp();
    min_retention interval := (select min(keep) from wasmill.retention);
    cursor_id bigint := (select pruned_to from wasmill.installation where prune_at <= checked_at for update skip locked);
    old_ids bigint[];
    expired_ids bigint[];
begin
    if cursor_id is null then
        return 'idle';
    elsif wasmill.split_stale_entries() then
        return 'more';
    end if;
    old_ids := array(
        select id from (select id, created_at from wasmill.job where id > cursor_id order by id limit batch_size) as page
        where created_at < checked_at - min_retention);
    expired_ids := array(
        select job_id from wasmill.attempt
        where job_id = any (old_ids) and finished_at < checked_at - case final_state
            when 'succeeded' then (select keep from wasmill.retention where state = 'succeeded')
            when 'cancelled' then (select keep from wasmill.retention where state = 'cancelled')
            when 'failed' then (select keep from wasmill.retention where state = 'failed')
        end
        except select wasmill.filter_referenced_jobs(old_ids));
    if not wasmill.try_delete_job_rows(expired_ids) then
        perform wasmill.erase_unlocked_jobs(expired_ids);
    end if;

    if cardinality(old_ids) = batch_size then
        update wasmill.installation set pruned_to = old_ids[batch_size];
        return 'more';
    end if;
    update wasmill.installation set pruned_to = 0, prune_at = checked_at + least(min_retention / 10, interval '10 minutes');
    delete from wasmill.host where seen_at < checked_at - interval '10 minutes';
    delete from wasmill.statistic where series in ('outcome', 'pickup', 'backlog', 'erased') and period < checked_at - interval '1 hour';
    delete from wasmill.statistic where series in ('fuel', 'memory', 'tenant') and period < checked_at - interval '31 days';
    delete from wasmill.rate_usage where resource_key = any (array(
        select resource_key from wasmill.rate_usage where restored_at < extract(epoch from checked_at) limit 100000 for update skip locked));
    return 'done';
end
$$;
