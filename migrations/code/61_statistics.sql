-- Writes the sums that the reports read, so that no report has to read the history. The series are:
--   Per 5 seconds: 'outcome' by outcome, 'pickup' as a histogram of microseconds, and 'backlog'.
--   Per day and kind: 'fuel' and 'memory' as histograms.
--   Per day and tenant: 'tenant', whose buckets 0 to 3 are attempts, failures, fuel and microseconds.
--   For an hour after a tenant is erased: 'erased', by a hash of its name.
-- Bucket b of a histogram counts the values up to 2 ^ (b / 4).

-- Exact up to `max_exact_count`. Beyond that, it comes from Postgres's statistics.
create or replace function wasmill.estimate_row_count(source regclass, max_exact_count integer) returns bigint
language plpgsql stable as $$
declare
    exact_count bigint;
begin
    execute format('select count(*) from (select from %s order by job_id desc limit %s) as sample', source, max_exact_count) into exact_count;
    return case when exact_count < max_exact_count then exact_count else greatest(max_exact_count, pg_stat_get_live_tuples(source)) end;
end
$$;

create or replace function wasmill.estimate_ready_count(max_exact_count integer) returns bigint
language sql stable as $$
    select wasmill.estimate_row_count('wasmill.queue_entry', max_exact_count) + (select coalesce(sum(job_count), 0)::bigint from wasmill.uncounted_ready_jobs)
$$;

create or replace function wasmill.get_current_period() returns timestamptz
language sql stable as $$
    select date_bin('5 s', now(), timestamptz 'epoch')
$$;

create or replace function wasmill.record_backlog() returns void
language sql set enable_seqscan = off set jit = off as $$
    insert into wasmill.statistic
    select 'backlog', wasmill.get_current_period(), '', 0, wasmill.estimate_ready_count(10000)
    where not exists (select from wasmill.statistic where series = 'backlog' and period = wasmill.get_current_period())
    on conflict do nothing
$$;

create or replace function wasmill.add_statistics(all_series text[], keys text[], buckets integer[], amounts float8[])
returns void language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    current_period constant timestamptz := wasmill.get_current_period();
begin
    set local synchronous_commit = off;
    perform pg_advisory_xact_lock_shared(wasmill.get_usage_lock());
    -- In key order, so that two hosts cannot deadlock.
    insert into wasmill.statistic
    select series, case when series in ('outcome', 'pickup') then current_period else date_trunc('day', current_period, 'UTC') end,
        key, bucket, sum(amount)
    from unnest(all_series, keys, buckets, amounts) as added (series, key, bucket, amount)
    -- A host may still hold sums from before a tenant was erased.
    where series <> 'tenant' or hashtextextended(key, 0)::text not in (
        select key from wasmill.statistic where series = 'erased' and period > now() - interval '6 minutes')
    group by 1, 2, 3, 4 order by 1, 2, 3, 4
    on conflict (series, period, key, bucket) do update set amount = statistic.amount + excluded.amount;
    perform wasmill.record_backlog();
end
$$;
