-- Finds the partitions that have ready jobs. A partition is one queue, kind,
-- priority and tenant, and a group is the partitions that differ only in their tenant.
--
-- A partition is listed as [queue, kind, priority, tenant, first seq, job count or null for many].

-- Bounds the size of one response, and with it the host's memory.
create or replace function wasmill.get_max_listed_partitions() returns integer
language sql immutable as $$
    select 16384
$$;

create or replace function wasmill.list_partition_groups() returns table (queue text, kind text, priority integer)
language sql stable as $$
    with recursive partition_group as (
        (select queue, kind, priority from wasmill.queue_entry order by queue, kind, priority limit 1)
        union all
        select next.* from partition_group as previous cross join lateral (
            select queue, kind, priority from wasmill.queue_entry
            where (queue, kind, priority) > (previous.queue, previous.kind, previous.priority) order by queue, kind, priority limit 1
        ) as next
    )
    select * from partition_group
$$;

-- One group's tenants from `first_tenant` on, at one index descent each however many jobs they have.
create or replace function wasmill.list_group_tenants(
    target_queue text, target_kind text, target_priority integer, first_tenant text, last_tenant text
) returns table (tenant text, seq bigint) language sql stable as $$
    with recursive listed as (
        (select tenant, seq from wasmill.queue_entry
            where (queue, kind, priority) = (target_queue, target_kind, target_priority) and tenant >= first_tenant order by tenant, seq limit 1)
        union all
        select next.* from listed cross join lateral (
            select tenant, seq from wasmill.queue_entry
            where (queue, kind, priority) = (target_queue, target_kind, target_priority) and tenant > listed.tenant order by tenant, seq limit 1
        ) as next
        where last_tenant is null or next.tenant < last_tenant
    )
    select * from listed where last_tenant is null or tenant < last_tenant
$$;

-- Lists up to `page_size` partitions of each group, from its tenant in `cursors` on and then from the
-- start. Without arguments it scans every group. `truncated` has the groups that have more, as
-- [queue, kind, priority, the cursor of their next page].
create or replace function wasmill.scan_partitions(
    queues text[] default null, kinds text[] default null, priorities integer[] default null, cursors text[] default '{}',
    page_size integer default null
) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
begin
    if queues is null then
        select array_agg(queue), array_agg(kind), array_agg(priority), greatest(16, wasmill.get_max_listed_partitions() / nullif(count(*), 0))
        into queues, kinds, priorities, page_size from wasmill.list_partition_groups();
    end if;
    return (
        select json_build_object(
            'partitions', coalesce(json_agg(json_build_array(queue, kind, priority, tenant, seq, (
                select job_count from wasmill.count_partition_jobs(scanned.queue, scanned.kind, scanned.priority, page.tenant, page.seq, 8)
            )) order by seq) filter (where index <= page_size), '[]'),
            'truncated', coalesce(json_agg(json_build_array(queue, kind, priority, tenant)) filter (where index > page_size), '[]'))
        from unnest(queues, kinds, priorities, cursors) as scanned (queue, kind, priority, cursor)
        cross join lateral (
            select *, row_number() over () as index from (
                select * from wasmill.list_group_tenants(queue, kind, priority, coalesce(cursor, ''), null)
                union all
                select * from wasmill.list_group_tenants(queue, kind, priority, '', cursor) where cursor <> ''
                limit page_size + 1
            ) as listed
        ) as page
    );
end
$$;

-- The partitions of transactions that finished between two snapshots. Entries commit out of order,
-- so a cursor in a partition alone would miss the late ones.
create or replace function wasmill.list_added_partitions(since pg_snapshot, until pg_snapshot)
returns table (partitions json, is_truncated boolean) language sql stable as $$
    select json_agg(json_build_array(queue, kind, priority, tenant, first_seq, max_job_count) order by first_seq),
        coalesce(sum(marker_count), 0) = wasmill.get_max_listed_partitions()
    from (
        select queue, kind, priority, tenant, min(first_seq) as first_seq, sum(max_job_count) as max_job_count,
            count(*) as marker_count
        from (select * from wasmill.list_commit_markers(since, until) limit wasmill.get_max_listed_partitions()) as marker
        group by queue, kind, priority, tenant
    ) as per_partition
$$;
