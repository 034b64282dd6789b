-- Claims jobs for a host.
--
-- The SET clauses keep a plan that was made on empty tables fast on full ones. So does `offset 0` in
-- an EXISTS, here and in the other files: without it, such a plan hashes the whole table on each call.
-- The steps have no SET clauses of their own, since they inherit those of `claim_jobs`.

-- Finishes the taken jobs that have a cancel request, and delays those that an open transaction is cancelling.
create or replace function wasmill.drop_cancelled_jobs(inout job_ids bigint[], inout unblocking_keys text[], pending_ids bigint[])
language plpgsql as $$
declare
    cancelled_ids constant bigint[] := array(select job_id from wasmill.cancel_request where job_id = any (job_ids));
begin
    pending_ids := array(select unnest(pending_ids) except select unnest(cancelled_ids));
    perform wasmill.record_cancellations(cancelled_ids);
    perform wasmill.delay_jobs(pending_ids, array_fill(clock_timestamp() + interval '500 ms', array[cardinality(pending_ids)]));
    select array_agg(job_id), array_agg(resource_key) into job_ids, unblocking_keys
    from unnest(job_ids, unblocking_keys) as taken (job_id, resource_key)
    where job_id not in (select unnest(cancelled_ids || pending_ids));
end
$$;

create or replace function wasmill.has_partition_limits(queues text[], kinds text[], tenants text[]) returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from (
            select distinct unnest(wasmill.list_resource_keys(queue, kind, tenant, null))
            from unnest(queues, kinds, tenants) as requested (queue, kind, tenant)
        ) as candidate (resource_key)
        cross join lateral wasmill.find_rule(resource_key));
end
$$;

-- Three lists with one item to a line, since a row for each job would cost 5% of a short job's time. Stored
-- args are jsonb's output, which has no line breaks. Medium args are left out, since a long list is copied
-- many times. Large args are listed as empty and loaded when their job starts, so that they delay no other job.
create or replace function wasmill.load_payloads(
    job_ids bigint[], last_untimed_id bigint,
    out id_list text, out key_time_list text, out args_list text, out medium_args_ids bigint[], out options json
) language plpgsql as $$
declare
    max_small_bytes constant integer := 2048;
    max_medium_bytes constant integer := greatest(16, least(512, 16 * 1024 / cardinality(job_ids))) * 1024;
begin
    select string_agg(id::text, e'\n') filter (where not is_medium),
        string_agg(coalesce(key_time, 0)::text, e'\n') filter (where not is_medium),
        string_agg(case when octet_length(args) <= max_small_bytes then args else '' end, e'\n') filter (where not is_medium),
        array_agg(id) filter (where is_medium),
        json_object_agg(id, json_build_object(
            'max_attempts', max_attempts, 'fuel', fuel, 'memory_bytes', memory_bytes,
            'timeout_ms', wasmill.get_timeout_ms(timeout),
            'meta', meta::text, 'original_id', original_id, 'depth', depth, 'has_parents', regardless is not null
        )) filter (where num_nonnulls(max_attempts, fuel, memory_bytes, timeout, meta, original_id, depth, regardless) > 0)
    into id_list, key_time_list, args_list, medium_args_ids, options
    from (
        select *, octet_length(args) between max_small_bytes + 1 and max_medium_bytes as is_medium,
            wasmill.get_key_time(id, original_id, created_at, last_untimed_id) as key_time
        from wasmill.job where id = any (job_ids)
    ) as job;
end
$$;

create or replace function wasmill.load_histories(job_ids bigint[]) returns json
language plpgsql as $$
begin
    return (
        select json_object_agg(job_id, history) from (
            select job_id, json_build_object(
                'attempt_count', max(attempt),
                'failure_count', count(*) filter (where charged and outcome <> 'lost'),
                'was_lost', bool_or(outcome = 'lost')) as history
            from wasmill.attempt where job_id = any (job_ids) group by job_id
        ) as per_job);
end
$$;

-- Leases up to `quotas[n]` jobs from partition n, from `first_seqs[n]` on.
--
-- An idle host passes no partitions but a `speculative_limit`, which lets it discover one new partition
-- and claim from it in a single round trip.
--
-- The first row has a summary and five lists. Each job with medium args follows in a row of its own.
create or replace function wasmill.claim_jobs(
    host_id bigint, lease_id bigint, lease_ms integer, since pg_snapshot, speculative_limit integer, checks_maintenance boolean,
    queues text[], kinds text[], priorities integer[], tenants text[], first_seqs bigint[], quotas integer[]
) returns table (summary json, taken_id_list text, ready_time_list text, leased_id_list text, key_time_list text, args_list text)
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
#variable_conflict use_column
declare
    -- Taken before any write, because a snapshot omits its own transaction.
    snapshot pg_snapshot := pg_current_snapshot();
    has_open_writers boolean := pg_snapshot_xmin(snapshot) <> pg_snapshot_xmax(snapshot)
        or age(pg_snapshot_xmax(snapshot)::xid) > 0;
    added_partitions json;
    has_unlisted_partitions boolean;
    paused_queues text[];
    has_limits boolean;
    last_untimed_id bigint;
    taken record;
    payloads record;
    partition_claims json;
    leased_ids bigint[];
    unblocking_keys text[];
    pending_cancel_ids bigint[];
    medium_args_ids bigint[];
    options json;
    histories json;
    next_admission_at timestamptz;
begin
    if current_setting('transaction_read_only')::boolean then
        raise exception 'cannot claim in a read-only transaction' using errcode = 'read_only_sql_transaction';
    end if;

    -- Discover partitions.
    select partitions, is_truncated, array(select queue from wasmill.paused_queue), exists (select from wasmill.limit_rule),
        (select installation.last_untimed_id from wasmill.installation)
    into added_partitions, has_unlisted_partitions, paused_queues, has_limits, last_untimed_id
    from wasmill.list_added_partitions(since, snapshot);
    if speculative_limit > 0 and json_array_length(added_partitions) = 1 then
        select array[hint ->> 0], array[hint ->> 1], array[hint ->> 2], array[hint ->> 3], array[hint ->> 4], array[speculative_limit]
        into queues, kinds, priorities, tenants, first_seqs, quotas
        from json_array_element(added_partitions, 0) as hint, wasmill.host
        where host.id = claim_jobs.host_id and hint ->> 1 = any (host.kinds)
            and (host.queues is null or hint ->> 0 = any (host.queues));
    end if;

    -- Take entries. An assignment evaluates the call without starting a query.
    if cardinality(quotas) > 0 then
        taken := wasmill.take_entries(queues, kinds, priorities, tenants, first_seqs, quotas, paused_queues, has_limits);
        leased_ids := taken.job_ids;
    end if;
    if leased_ids is not null then
        unblocking_keys := taken.unblocking_keys;
        partition_claims := taken.partition_claims;
        taken_id_list := array_to_string(leased_ids, e'\n');
        ready_time_list := array_to_string(taken.ready_times, e'\n');

        -- Drop cancelled jobs.
        pending_cancel_ids := wasmill.find_pending_cancels(leased_ids);
        if pending_cancel_ids <> '{}' or exists (select from wasmill.cancel_request) then
            select * into leased_ids, unblocking_keys from wasmill.drop_cancelled_jobs(leased_ids, unblocking_keys, pending_cancel_ids);
        end if;

        -- Acquire permits.
        if leased_ids is not null and has_limits and (taken.has_limit_keys or wasmill.has_partition_limits(queues, kinds, tenants)) then
            leased_ids := array(select unnest(leased_ids) except select unnest(wasmill.acquire_permits(leased_ids, unblocking_keys)));
        end if;
    end if;

    -- Insert the lease, and load the payloads.
    if cardinality(leased_ids) > 0 then
        insert into wasmill.lease (id, host_id, claimed_at, expires_at, job_ids)
        values (lease_id, claim_jobs.host_id, clock_timestamp(), clock_timestamp() + lease_ms * interval '1 ms', leased_ids);
        payloads := wasmill.load_payloads(leased_ids, last_untimed_id);
        leased_id_list := payloads.id_list;
        key_time_list := payloads.key_time_list;
        args_list := payloads.args_list;
        medium_args_ids := payloads.medium_args_ids;
        options := payloads.options;
        if taken.ids_with_history is not null then
            histories := wasmill.load_histories(taken.ids_with_history);
        end if;
    end if;

    -- Report the status.
    next_admission_at := (select min(due_at) from wasmill.admission_request);
    summary := json_build_object(
        'paused_queues', paused_queues, 'next_admission_ms', wasmill.get_milliseconds_until(next_admission_at),
        'due_maintenance', case when checks_maintenance then wasmill.get_due_maintenance() end,
        'snapshot', snapshot, 'has_open_writers', has_open_writers,
        'added_partitions', added_partitions, 'has_unlisted_partitions', has_unlisted_partitions,
        'partition_claims', partition_claims, 'options', options, 'histories', histories,
        'clock_us', wasmill.to_epoch_us(clock_timestamp()));
    return next;
    if medium_args_ids is not null then
        return query
        select null::json, null::text, null::text, id::text,
            coalesce(wasmill.get_key_time(id, original_id, created_at, last_untimed_id), 0)::text, args
        from wasmill.job where id = any (medium_args_ids);
    end if;
end
$$;

create or replace function wasmill.load_args(job_ids bigint[]) returns table (id bigint, args text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
begin
    return query select job.id, job.args from wasmill.job where job.id = any (job_ids);
end
$$;
