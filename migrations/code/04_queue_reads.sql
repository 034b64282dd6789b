-- Finds, counts and lists ready jobs, so that other files need not know about range entries.

-- The entry that represents this job, alone or in a range.
create or replace function wasmill.find_entry(target_job_id bigint) returns table (job_id bigint)
language sql stable as $$
    select job_id from (
        select job_id, job_count from wasmill.queue_entry
        where job_id between target_job_id - wasmill.get_max_range_size() and target_job_id order by job_id desc limit 1
    ) as nearest
    where job_id + job_count > target_job_id
$$;

-- For each queue, how many more ready jobs there are than entries.
create or replace view wasmill.uncounted_ready_jobs as
select queue, sum(job_count - 1) as job_count from wasmill.queue_entry where job_count > 1 group by queue;

-- The ready jobs of one partition from `first_seq` on. Null if there are `max_count` or more.
create or replace function wasmill.count_partition_jobs(
    target_queue text, target_kind text, target_priority integer, target_tenant text, first_seq bigint, max_count integer
) returns table (job_count bigint) language sql stable as $$
    select nullif(least(sum(job_count), max_count), max_count) from (
        select job_count from wasmill.queue_entry
        where (queue, kind, priority, tenant) = (target_queue, target_kind, target_priority, target_tenant) and seq >= first_seq
        order by seq limit max_count
    ) as sample
$$;

-- The commit markers of the transactions that ended between two snapshots.
create or replace function wasmill.list_commit_markers(since pg_snapshot, until pg_snapshot)
returns table (queue text, kind text, priority integer, tenant text, first_seq bigint, max_job_count bigint)
language sql stable as $$
    select queue, kind, priority, tenant, marker_first_seq, seq + job_count - marker_first_seq from (
        select * from wasmill.queue_entry
        where marker_xid >= pg_snapshot_xmax(since) and marker_xid < pg_snapshot_xmax(until)
        union all
        select * from wasmill.queue_entry
        where marker_xid = any (array(select xid from pg_snapshot_xip(since) as xid where pg_visible_in_snapshot(xid, until)))
    ) as marker
$$;

-- The newest ready jobs below `before_id`, newest first.
create or replace function wasmill.list_newest_ready_jobs(before_id bigint, max_rows integer) returns table (id bigint)
language sql stable as $$
    select generate_series(least(job_id + job_count, before_id) - 1, job_id, -1) from (
        select job_id, job_count from wasmill.queue_entry where job_id < before_id order by job_id desc limit max_rows
    ) as newest
    limit max_rows
$$;
