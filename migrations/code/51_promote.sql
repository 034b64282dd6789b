-- Delays jobs, and the maintenance task that makes them ready when they are due.

create or replace function wasmill.get_partition_hash(queue text, kind text, priority integer, tenant text) returns bigint
language sql immutable as $$
    select hashtextextended(kind, hashtextextended(queue, hashtextextended(tenant, priority)))
$$;

-- Element n of both arrays belongs to one job.
create or replace function wasmill.delay_jobs(job_ids bigint[], start_times timestamptz[]) returns void
language plpgsql strict as $$
begin
    insert into wasmill.scheduled_job (job_id, run_at, partition_hash)
    select job_id, start_time, (select wasmill.get_partition_hash(queue, kind, priority, tenant) from wasmill.job where id = job_id)
    from unnest(job_ids, start_times) as delayed (job_id, start_time);
end
$$;

-- The partitions that have scheduled jobs, with each one's earliest time, at one index descent each.
create or replace function wasmill.list_scheduled_partitions(first_hash bigint, last_hash bigint)
returns table (partition_hash bigint, run_at timestamptz) language sql stable as $$
    with recursive listed as (
        (select partition_hash, run_at from wasmill.scheduled_job
            where partition_hash between first_hash and last_hash order by partition_hash, run_at limit 1)
        union all
        select next.* from listed cross join lateral (
            select partition_hash, run_at from wasmill.scheduled_job
            where partition_hash > listed.partition_hash and partition_hash <= last_hash order by partition_hash, run_at limit 1
        ) as next
    )
    select * from listed
$$;

-- Locks about `batch_size` due jobs, in equal numbers from each partition. To bound the cost where there
-- are very many partitions, it samples them from a random hash on, and adds those that became due last.
create or replace function wasmill.lock_due_jobs_fairly(checked_at timestamptz, batch_size integer) returns bigint[]
language plpgsql as $$
declare
    random_hash constant bigint := hashtextextended(checked_at::text, 0);
    hashes constant bigint[] := array(
        select partition_hash from (
            select * from wasmill.list_scheduled_partitions(random_hash, 9223372036854775807)
            union all
            select * from wasmill.list_scheduled_partitions(-9223372036854775807 - 1, random_hash)
            limit batch_size
        ) as sample
        where run_at <= checked_at
        union
        (select partition_hash from wasmill.scheduled_job where run_at <= checked_at order by run_at desc limit batch_size / 10));
begin
    return array(
        select job_id from unnest(hashes) as hash cross join lateral (
            select job_id from wasmill.scheduled_job where partition_hash = hash and run_at <= checked_at
            order by run_at limit greatest(1, batch_size / greatest(1, cardinality(hashes))) for update skip locked
        ) as partition_jobs);
end
$$;

create or replace function wasmill.promote_jobs() returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    batch_size constant integer := 2000;
    oldest_count constant integer := 500;
    checked_at timestamptz := clock_timestamp();
    due_ids bigint[] := array(
        select job_id from wasmill.scheduled_job where run_at <= checked_at order by run_at limit oldest_count for update skip locked);
    has_more constant boolean := cardinality(due_ids) = oldest_count;
    fired_count integer;
begin
    if has_more then
        due_ids := due_ids || wasmill.lock_due_jobs_fairly(checked_at, batch_size);
    end if;
    with deleted as (delete from wasmill.scheduled_job where job_id = any (due_ids) returning *)
    select coalesce(array_agg(job_id order by run_at, job_id), '{}') into due_ids from deleted;
    perform wasmill.add_entries(due_ids, keeps_position => false);
    fired_count := wasmill.fire_schedules(batch_size / 4);
    return case when has_more then 'more' else wasmill.get_batch_status(cardinality(due_ids) + 4 * fired_count, batch_size) end;
end
$$;
