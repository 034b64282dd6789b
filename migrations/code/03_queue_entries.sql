-- Inserts, takes and withdraws queue entries, which are the rows of ready jobs.
--
-- A range entry represents up to 64 jobs with consecutive ids that were enqueued together. It saves each
-- job a row and two index entries to write, delete and vacuum. Only this file, `04_queue_reads` and
-- the view `job_location` know about ranges.
--
-- The last entry that a statement adds to a partition is its commit marker. It names the transaction
-- and the first seq, which is how hosts discover entries that commit out of order.

-- The search for a job's entry looks this far back, so it can never be lowered. The view
-- `job_location` repeats the number.
create or replace function wasmill.get_max_range_size() returns integer
language sql immutable as $$
    select 64
$$;

-- The entries that these ascending ids need.
create or replace function wasmill.group_into_ranges(ids bigint[]) returns table (job_id bigint, job_count integer)
language sql immutable as $$
    select unnest(case when is_range then chunk[:1] else chunk end), case when is_range then cardinality(chunk) else 1 end
    from (
        -- A few jobs get single entries, which several hosts can take at once.
        select chunk, cardinality(chunk) >= 16 and chunk[cardinality(chunk)] - chunk[1] < cardinality(chunk) as is_range
        from (
            select ids[first_index : first_index + wasmill.get_max_range_size() - 1] as chunk
            from (select generate_series(1, cardinality(ids), wasmill.get_max_range_size())) as chunk (first_index) offset 0
        ) as chunks
    ) as classified
$$;

-- For new jobs with ascending ids that share `template`. Unlike `add_entries`, it reads no job.
create or replace function wasmill.add_new_entries(template wasmill.job, ids bigint[]) returns void
language plpgsql as $$
declare
    created_us constant bigint := wasmill.to_epoch_us(template.created_at);
    last_id constant bigint := ids[cardinality(ids)];
begin
    insert into wasmill.queue_entry (
        job_id, seq, job_count, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, marker_xid, marker_first_seq)
    select job_id, job_id, job_count, created_us, template.priority, false, template.limit_key is not null,
        template.queue, template.kind, template.tenant,
        case when job_id + job_count > last_id then pg_current_xact_id() end,
        case when job_id + job_count > last_id then ids[1] end
    from wasmill.group_into_ranges(ids);
end
$$;

-- Makes stored jobs ready. With `keeps_position` they return to their original position in the partition.
create or replace function wasmill.add_entries(job_ids bigint[], keeps_position boolean, unblocking_keys text[] default '{}')
returns void language plpgsql set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
    insert into wasmill.queue_entry (
        job_id, seq, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, unblocked_by, marker_xid, marker_first_seq)
    select id, seq, (select wasmill.to_epoch_us(clock_timestamp())), priority,
        exists (select from wasmill.attempt where job_id = numbered.id offset 0), has_limit_key,
        queue, kind, tenant, resource_key,
        case when seq = max(seq) over same_partition then pg_current_xact_id() end,
        case when seq = max(seq) over same_partition then min(seq) over same_partition end
    from (
        select job.*, resource_key, case when keeps_position then job.id else nextval('wasmill.counter') end as seq
        from unnest(job_ids, unblocking_keys) as requested (id, resource_key)
        cross join lateral (
            select id, priority, queue, kind, tenant, limit_key is not null as has_limit_key
            from wasmill.job where id = requested.id limit 1
        ) as job
        offset 0
    ) as numbered
    window same_partition as (partition by queue, kind, priority, tenant);
end
$$;

-- Replaces range entries that the caller has locked by entries of at most `max_size` jobs, for their jobs
-- from `first_kept_ids` on. The last is a commit marker, because other hosts may have skipped the locked row.
create or replace function wasmill.split_ranges(range_ids bigint[], first_kept_ids bigint[], max_size integer) returns void
language plpgsql as $$
begin
    with deleted as (
        delete from wasmill.queue_entry where job_id = any (range_ids)
        returning *, first_kept_ids[array_position(range_ids, job_id)] as first_kept_id, job_id + job_count as end_id
    )
    insert into wasmill.queue_entry (
        job_id, seq, job_count, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, marker_xid, marker_first_seq)
    select first_id, first_id, least(max_size, end_id - first_id), ready_us, priority, has_history, has_limit_key,
        queue, kind, tenant,
        case when first_id + max_size >= end_id then pg_current_xact_id() end,
        case when first_id + max_size >= end_id then least(marker_first_seq, first_kept_id) end
    from deleted cross join generate_series(first_kept_id, end_id - 1, max_size) as first_id;
end
$$;

-- Gives these jobs single entries, except where a claim has locked their range. Returns whether it split any.
create or replace function wasmill.split_ranges_of_jobs(job_ids bigint[]) returns boolean
language plpgsql as $$
declare
    range_ids bigint[] := array(
        select distinct job_id from unnest(job_ids) as requested_id
        cross join lateral (
            select job_id from wasmill.queue_entry
            where job_count > 1 and job_id between requested_id - wasmill.get_max_range_size() and requested_id
                and job_id + job_count > requested_id
            for update skip locked
        ) as range_entry);
begin
    if range_ids = '{}' then
        return false;
    end if;
    perform wasmill.split_ranges(range_ids, range_ids, 1);
    return true;
end
$$;

-- To list the ready jobs, the `jobs` view reads every job from the oldest range to the newest, so an
-- unclaimed range must not stay for long. Returns whether it changed anything.
create or replace function wasmill.split_stale_entries() returns boolean
language plpgsql as $$
begin
    return wasmill.split_ranges_of_jobs(array(
        select job_id from (select job_id, ready_us from wasmill.queue_entry where job_count > 1 order by job_id limit 100) as oldest
        where ready_us < wasmill.to_epoch_us(clock_timestamp() - interval '10 minutes')));
end
$$;

-- Takes up to `quotas[n]` jobs from partition n, from `first_seqs[n]` on. The jobs come in the order to run
-- them. `partition_claims` has [index from 0, job count, last seq] for each partition that had any.
create or replace function wasmill.take_entries(
    queues text[], kinds text[], priorities integer[], tenants text[], first_seqs bigint[], quotas integer[],
    paused_queues text[], has_limits boolean,
    out job_ids bigint[], out ready_times bigint[], out ids_with_history bigint[], out has_limit_keys boolean,
    out unblocking_keys text[], out partition_claims json
) language plpgsql as $$
declare
    partial_range_ids bigint[];
    first_kept_ids bigint[];
begin
    with taken as (
        select requested.n, entry.*
        from unnest(queues, kinds, priorities, tenants, first_seqs, quotas) with ordinality
            as requested (queue, kind, priority, tenant, first_seq, quota, n)
        cross join lateral (
            -- Postgres locks a row only when the outer limit requests it, so none is locked needlessly.
            select *, generate_series(0, job_count - 1) as range_offset from (
                select ctid, job_id, seq, job_count, ready_us, has_history, has_limit_key, unblocked_by from wasmill.queue_entry
                where (queue, kind, priority, tenant) = (requested.queue, requested.kind, requested.priority, requested.tenant)
                    and seq >= requested.first_seq
                order by seq limit requested.quota for update skip locked
            ) as locked
            limit requested.quota
        ) as entry
        where requested.queue <> all (paused_queues)
    ), deleted as (
        delete from wasmill.queue_entry where ctid = any (array(select ctid from taken where range_offset = job_count - 1))
    )
    select jobs.*, partitions.*
    into job_ids, ready_times, ids_with_history, has_limit_keys, unblocking_keys, partition_claims, partial_range_ids, first_kept_ids
    from (
        select array_agg(job_id + range_offset), array_agg(ready_us), array_agg(job_id) filter (where has_history),
            bool_or(has_limit_key), array_agg(unblocked_by) filter (where has_limits)
        from taken
    ) as jobs, (
        select json_agg(json_build_array(n - 1, taken_count, last_seq) order by n),
            array_agg(last_entry_seq) filter (where is_partial), array_agg(last_seq + 1) filter (where is_partial)
        from (
            select n, count(*) as taken_count, max(seq + range_offset) as last_seq, max(seq) as last_entry_seq,
                max(seq + job_count - 1) > max(seq + range_offset) as is_partial
            from taken group by n
        ) as per_partition
    ) as partitions;
    if partial_range_ids is not null and cardinality(job_ids) < wasmill.get_max_range_size() then
        -- Slow jobs are claimed a few at a time. Single entries save each of those claims a split and a notification.
        perform wasmill.split_ranges(partial_range_ids, first_kept_ids, 1);
    elsif partial_range_ids is not null then
        -- A host that takes this many soon claims the rest, so it notifies no other host.
        perform set_config('wasmill.notifying', 'done', true);
        perform wasmill.split_ranges(partial_range_ids, first_kept_ids, wasmill.get_max_range_size());
    end if;
end
$$;

-- Removes the entries of these jobs, except those that a claim has locked. Returns the jobs that it removed.
create or replace function wasmill.withdraw_entries(job_ids bigint[]) returns bigint[]
language plpgsql set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    withdrawn_ids bigint[];
    markers wasmill.queue_entry[];
begin
    perform wasmill.split_ranges_of_jobs(job_ids);
    with deleted as (
        delete from wasmill.queue_entry
        where ctid = any (array(
            select ctid from wasmill.queue_entry where job_id = any (job_ids) and job_count = 1 for update skip locked))
        returning queue_entry as entry, job_id, marker_first_seq < seq as marks_others
    )
    select coalesce(array_agg(job_id), '{}'), array_agg(entry) filter (where marks_others)
    into withdrawn_ids, markers from deleted;

    -- Hosts discover entries through their commit marker, so the last remaining entry replaces it.
    with successor as (
        select last_entry.ctid, marker.marker_first_seq
        from unnest(markers) as marker
        cross join lateral (
            select ctid from wasmill.queue_entry
            where (queue, kind, priority, tenant) = (marker.queue, marker.kind, marker.priority, marker.tenant)
                and seq between marker.marker_first_seq and marker.seq
            order by seq desc limit 1 for update skip locked
        ) as last_entry
    ), deleted as (
        delete from wasmill.queue_entry where ctid = any (array(select ctid from successor)) returning ctid, *
    )
    insert into wasmill.queue_entry (
        job_id, seq, job_count, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, unblocked_by,
        marker_xid, marker_first_seq)
    select job_id, seq, job_count, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, unblocked_by,
        pg_current_xact_id(),
        least(deleted.marker_first_seq, (select min(successor.marker_first_seq) from successor where successor.ctid = deleted.ctid))
    from deleted;

    return withdrawn_ids;
end
$$;
