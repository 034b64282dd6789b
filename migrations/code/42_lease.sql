-- Renews leases, and fences writes by a host that has lost one.
--
-- A transaction that waits for more than one lease locks them in id order, so there is no deadlock.

-- Returns the leases that it has locked. It skips any that stays locked for long, so that one slow
-- write does not let a host's other leases expire.
create or replace function wasmill.lock_available_leases(lease_ids bigint[]) returns bigint[]
language plpgsql set lock_timeout = '50ms' as $$
begin
    return array(select id from wasmill.lease where id = any (lease_ids) order by id for no key update);
exception when lock_not_available then
    return array(select id from wasmill.lease where id = any (lease_ids) for no key update skip locked);
end
$$;

-- Renews the leases in `due_ids`. Returns those that it has renewed, those that another transaction had
-- locked, and the cancelled jobs of each lease in `watched_ids`.
create or replace function wasmill.renew_leases(due_ids bigint[], watched_ids bigint[], lease_ms integer) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    renewed_ids bigint[] := wasmill.lock_available_leases(due_ids);
    skipped_ids bigint[] := '{}';
    cancelled_jobs json;
begin
    update wasmill.lease set expires_at = clock_timestamp() + lease_ms * interval '1 ms' where id = any (renewed_ids);
    if cardinality(renewed_ids) < cardinality(due_ids) then
        skipped_ids := array(select id from wasmill.lease where id = any (due_ids) except select unnest(renewed_ids));
    end if;
    if exists (select from wasmill.cancel_request) then
        select json_object_agg(id, job_ids) into cancelled_jobs from (
            select id, array(select job_id from wasmill.cancel_request where job_id = any (job_ids)) as job_ids
            from wasmill.lease where id = any (watched_ids) offset 0
        ) as per_lease
        where job_ids <> '{}';
    end if;
    return json_build_object('renewed_ids', renewed_ids, 'skipped_ids', skipped_ids, 'cancelled_jobs', coalesce(cancelled_jobs, '{}'));
end
$$;

-- Records that a job is about to start, so that losing it counts. Returns false if the lease no longer exists.
create or replace function wasmill.record_job_start(lease_id bigint, job_id bigint) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
begin
    update wasmill.lease set started_job_ids = started_job_ids || job_id where id = lease_id;
    return found;
end
$$;

-- The fence. Returns the indexes of the jobs in `writer_ids` that their lease, among `locked_lease_ids`, does not hold.
create or replace function wasmill.find_fenced_writers(locked_lease_ids bigint[], lease_ids bigint[], writer_ids bigint[])
returns integer[] language plpgsql stable as $$
begin
    return array(
        select n from (
            select generate_subscripts(writer_ids, 1), unnest(lease_ids), unnest(writer_ids)
        ) as writer (n, lease_id, job_id)
        where (lease_id, job_id) not in (select id, unnest(job_ids) from wasmill.lease where id = any (locked_lease_ids)));
end
$$;
