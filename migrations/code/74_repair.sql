-- Repairs what a restore, a replica or an earlier schema can leave inconsistent.

-- A restore without ACLs gives every function Postgres's default, which lets PUBLIC execute it.
create or replace function wasmill.has_public_access() returns boolean
language sql stable as $$
    select exists (
        select from pg_proc where pronamespace = 'wasmill'::regnamespace and has_function_privilege('public', oid, 'execute'))
$$;

create or replace function wasmill.revoke_public_access() returns boolean
language plpgsql as $$
begin
    if not wasmill.has_public_access() then
        return false;
    end if;
    revoke all on all functions in schema wasmill from public;
    return true;
end
$$;

create or replace function wasmill.get_highest_job_id() returns bigint
language sql stable as $$
    select greatest((select max(id) from wasmill.job), (select last_untimed_id from wasmill.installation))
$$;

-- Logical replication copies rows, and does not copy sequences.
create or replace function wasmill.is_counter_behind() returns boolean
language sql stable as $$
    select last_value - (not is_called)::integer < wasmill.get_highest_job_id() from wasmill.counter
$$;

create or replace function wasmill.advance_counter() returns boolean
language plpgsql as $$
begin
    if not wasmill.is_counter_behind() then
        return false;
    end if;
    perform pg_advisory_xact_lock(hashtextextended('wasmill counter', 0));
    -- The margin skips the ids of jobs that were deleted or rolled back.
    perform setval('wasmill.counter', wasmill.get_highest_job_id() + 1000000) where wasmill.is_counter_behind();
    return true;
end
$$;

-- Schema 1 accepted text that cannot be sent to a host. Returns how many jobs had any.
create or replace function wasmill.cancel_unconvertible_jobs() returns bigint
language plpgsql as $$
declare
    cancelled_count bigint;
begin
    if getdatabaseencoding() = 'UTF8' then
        return 0;
    end if;
    delete from wasmill.paused_queue where not wasmill.is_convertible_to_utf8(queue);
    cancelled_count := wasmill.cancel_jobs(array(
        select id from wasmill.job
        where id = any (array(select job_id from wasmill.job_location where state in ('scheduled', 'waiting', 'ready')))
            and not wasmill.is_convertible_to_utf8(concat_ws(' ', queue, tenant, args, meta))));
    while cancelled_count > 0 and wasmill.process_cancellations() = 'more' loop
    end loop;
    return cancelled_count;
end
$$;

-- Drops the functions and views that the migrator has marked as obsolete. A transaction that began before
-- the migration may still run old function bodies, so it first waits for those. Returns false if one is still open.
create or replace function wasmill.drop_obsolete_objects() returns boolean
language plpgsql as $$
declare
    deadline constant timestamptz := clock_timestamp() + interval '5 s';
    drop_statements text;
    older_transactions text[];
begin
    if not pg_try_advisory_xact_lock(hashtextextended('wasmill obsolete', 0)) then
        return true;
    end if;
    select string_agg(statement, ';') into drop_statements from (
        select format('drop view %s', oid::regclass) from pg_class
        where relnamespace = 'wasmill'::regnamespace and obj_description(oid, 'pg_class') = 'obsolete'
        union all
        select format('drop routine %s', oid::regprocedure) from pg_proc
        where pronamespace = 'wasmill'::regnamespace and obj_description(oid, 'pg_proc') = 'obsolete'
    ) as obsolete (statement);
    if drop_statements is null then
        return true;
    end if;
    -- Autovacuum workers have no user.
    older_transactions := array(
        select virtualxid from pg_locks join pg_stat_activity using (pid)
        where locktype = 'virtualxid' and pid <> pg_backend_pid() and datname = current_database() and usesysid is not null);
    while exists (select from pg_locks where virtualxid = any (older_transactions)) loop
        if clock_timestamp() > deadline then
            return false;
        end if;
        perform pg_sleep(0.01);
    end loop;
    execute drop_statements;
    return true;
end
$$;

-- `wasmill migrate` runs this each time. Returns a sentence for each repair that it made.
create or replace function wasmill.repair_installation() returns text[]
language sql set search_path = pg_catalog, pg_temp as $$
    select array_remove(array[
        case when not wasmill.drop_obsolete_objects() then
            'Kept the previous version''s private functions, because an older transaction is still open. '
            'Run `wasmill migrate` again later to drop them.' end,
        case when wasmill.revoke_public_access() then 'Revoked the access that PUBLIC had to the functions.' end,
        case when wasmill.advance_counter() then 'Advanced the sequence of job ids past the stored jobs.' end,
        'Cancelled the jobs whose text cannot be converted to UTF-8: ' || nullif(wasmill.cancel_unconvertible_jobs(), 0) || '.'
    ], null)
$$;
