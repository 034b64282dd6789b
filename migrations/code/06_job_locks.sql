-- Keeps an application's transaction and the hosts from racing over one job.
--
-- A transaction that cancels a job holds the job's row lock until it ends. A host neither starts nor
-- finishes a job while that lock is held, and never waits for it: it postpones that one job.
-- Row locks cost WAL, so hosts take them only while some transaction holds `cancel_lock`.

create or replace function wasmill.has_fixed_snapshot() returns boolean
language sql stable as $$
    select current_setting('transaction_isolation') in ('repeatable read', 'serializable')
$$;

-- Raises serialization_failure if one of these jobs has ended an attempt, been cancelled or been
-- deleted since the transaction's snapshot. With `includes_claims`, also if it has left its state.
--
-- Postgres raises that error when a row lock meets a deleted row, or ON CONFLICT meets an invisible
-- one. The probes are rolled back, which releases their locks.
create or replace function wasmill.assert_snapshot_current(job_ids bigint[], includes_claims boolean) returns void
language plpgsql set lock_timeout = '100ms' as $$
begin
    perform from wasmill.job where id = any (job_ids) for key share;
    insert into wasmill.attempt (job_id, attempt, finished_at, charged)
    select id, (select coalesce(max(attempt), 0) + 1 from wasmill.attempt where job_id = id), now(), false
    from unnest(job_ids) as id on conflict do nothing;
    insert into wasmill.cancel_request (job_id, requested_at) select unnest(job_ids), now() on conflict do nothing;
    if includes_claims then
        perform from wasmill.scheduled_job where job_id = any (job_ids) for key share;
        perform from wasmill.waiting_job where job_id = any (job_ids) for key share;
        perform from unnest(job_ids) as id cross join lateral wasmill.find_entry(id) as entry
        cross join lateral (select from wasmill.queue_entry where job_id = entry.job_id for key share) as locked;
    end if;
    raise sqlstate 'WM002';
exception
    when sqlstate 'WM002' then
        null;
    when lock_not_available then
        raise serialization_failure using
            message = 'wasmill: could not serialize access, because another transaction is changing the job',
            hint = 'Retry the transaction.';
end
$$;

create or replace function wasmill.filter_unfinished_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(
        select id from wasmill.job
        where id = any (job_ids)
            and (select final_state from wasmill.attempt where job_id = id order by attempt desc limit 1) is null
        order by id);
end
$$;

-- Returns those of these jobs that are unfinished. None can start or finish until the transaction ends.
create or replace function wasmill.lock_unfinished_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    job_ids := wasmill.filter_unfinished_jobs(job_ids);
    if job_ids = '{}' then
        return job_ids;
    end if;
    lock table wasmill.cancel_lock in row exclusive mode;
    perform from wasmill.job where id = any (job_ids) order by id for no key update;
    if wasmill.has_fixed_snapshot() then
        perform wasmill.assert_snapshot_current(job_ids, includes_claims => true);
    end if;
    return wasmill.filter_unfinished_jobs(job_ids);
end
$$;

-- For hosts. Returns the jobs that an open transaction is cancelling. No cancel request for the
-- others can commit before the caller does, so it must read `cancel_request` after this call.
create or replace function wasmill.find_pending_cancels(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    lock table wasmill.cancel_lock in share mode nowait;
    return '{}';
exception when lock_not_available then
    return array(
        select id from wasmill.job where id = any (job_ids)
        except select id from (select id from wasmill.job where id = any (job_ids) for share skip locked) as locked);
end
$$;
