-- The maintenance task that carries out cancel requests and deletions.

-- Inserts the final `attempt` row of cancelled jobs that the caller has removed from the queue.
create or replace function wasmill.record_cancellations(job_ids bigint[], reasons text[] default '{}') returns void
language plpgsql as $$
begin
    insert into wasmill.attempt (job_id, attempt, final_state, charged, finished_at, error)
    select id, coalesce(latest.attempt, 0) + 1, 'cancelled', false,
        coalesce((select requested_at from wasmill.cancel_request where job_id = id), clock_timestamp()),
        coalesce(reason, latest.error)
    from unnest(job_ids, reasons) as cancelled (id, reason)
    left join lateral (
        select attempt, error from wasmill.attempt where job_id = id order by attempt desc limit 1
    ) as latest on true;
    perform wasmill.release_permits(job_ids, job_ids);
end
$$;

-- Finishes the cancelled jobs that are not running, deletes the requests that have taken effect, and
-- completes deletions.
create or replace function wasmill.process_cancellations() returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    batch_size constant integer := 2000;
    requested_ids bigint[];
    unscheduled_ids bigint[];
    finished_ids bigint[];
    deleted_request_count integer;
begin
    perform wasmill.lock_admission();
    requested_ids := array(
        select job_id from wasmill.cancel_request
        where job_id not in (select unnest(job_ids) from wasmill.lease)
        order by job_id limit batch_size for update skip locked);
    with deleted as (
        delete from wasmill.scheduled_job
        where job_id = any (array(select job_id from wasmill.scheduled_job where job_id = any (requested_ids) for update skip locked))
        returning job_id
    )
    select array_agg(job_id) into unscheduled_ids from deleted;
    perform wasmill.record_cancellations(
        unscheduled_ids || wasmill.remove_waiting_jobs(requested_ids) || wasmill.withdraw_entries(requested_ids));

    finished_ids := array(select unnest(requested_ids) except select unnest(wasmill.filter_unfinished_jobs(requested_ids)));
    perform wasmill.erase_unlocked_jobs(array(select job_id from wasmill.cancel_request where job_id = any (finished_ids) and erase));
    delete from wasmill.cancel_request
    where job_id = any (finished_ids) and not (erase and exists (select from wasmill.job where id = job_id offset 0));
    get diagnostics deleted_request_count = row_count;
    perform wasmill.erase_tenant_usage();
    return wasmill.get_batch_status(
        greatest(
            case when deleted_request_count > 0 then cardinality(requested_ids) else 0 end,
            wasmill.check_retained_results(batch_size)),
        batch_size);
end
$$;
