-- The maintenance task that requeues the jobs of expired leases.

-- It is unknown which jobs of a lost batch had started, so a first loss does not count. After it,
-- hosts record each start of the job. The fourth loss after a recorded start fails it, and the random
-- delays before that separate it from the jobs that were only lost together with it.
create or replace function wasmill.rescue_jobs() returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    batch_size constant integer := 20;
    max_loss_count constant integer := 4;
    checked_at timestamptz := clock_timestamp();
    expired_ids bigint[] := array(
        select id from wasmill.lease where expires_at < checked_at order by id limit batch_size for update skip locked);
begin
    perform wasmill.complete_jobs(
        lease_ids => array_agg(lease_id), completed_ids => array_agg(job_id), attempts => array_agg(attempt),
        outcomes => array_agg('lost'::wasmill.outcome),
        final_states => array_agg(case when loss_count >= max_loss_count then 'failed' end),
        charged_flags => array_agg(loss_count is not null),
        delays_ms => array_agg((random() * loss_count * 1000)::bigint),
        errors => array_agg(format('host %s stopped renewing its lease', host_name) || case
            when loss_count >= max_loss_count then format('; %s hosts have now been lost while running this job', loss_count + 1)
            else ''
        end),
        start_times_us => array_agg(wasmill.to_epoch_us(claimed_at)),
        finish_times_us => array_agg(wasmill.to_epoch_us(checked_at)))
    from (
        select lease.id as lease_id, leased.job_id, lease.claimed_at, history.attempt_count + 1 as attempt,
            case when leased.job_id = any (lease.started_job_ids) then history.loss_count + 1 end as loss_count,
            coalesce((select name from wasmill.host where id = lease.host_id), lease.host_id::text) as host_name
        from wasmill.lease
        cross join unnest(lease.job_ids) as leased (job_id)
        cross join lateral (
            select coalesce(max(attempt), 0) as attempt_count, count(*) filter (where charged and outcome = 'lost') as loss_count
            from wasmill.attempt where job_id = leased.job_id
        ) as history
        where lease.id = any (expired_ids)
    ) as lost
    having count(*) > 0;
    return wasmill.get_batch_status(cardinality(expired_ids), batch_size);
end
$$;
