-- Access levels, and the functions that each may call.
--
-- A role's access is recorded as its privilege to execute one of these empty functions. So it follows a
-- rename, is removed by DROP OWNED, and outlives the functions that a migration replaces.

create or replace function wasmill.may_enqueue() returns void language sql set search_path = '' as '';
create or replace function wasmill.may_read() returns void language sql set search_path = '' as '';
create or replace function wasmill.may_operate() returns void language sql set search_path = '' as '';
create or replace function wasmill.may_host() returns void language sql set search_path = '' as '';
create or replace function wasmill.may_sql() returns void language sql set search_path = '' as '';

create or replace function wasmill.apply_access(grantee regrole, access text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    enqueue_functions constant text[] := '{enqueue, enqueue_many}';
    read_functions constant text[] := '{list_jobs, summarize_job, get_job, list_plugins, list_limits, list_schedules,
        list_queues, find_jobs, summarize_jobs, cron_ticks, get_overview, list_hosts, get_plugin_report, get_failure_report,
        get_tenant_report, get_workflow, load_step, list_parents, get_health}';
    operate_functions constant text[] := '{cancel, retry, cancel_jobs, retry_jobs, delete_jobs, process_cancellations,
        erase_tenant, pause, resume, set_limit, remove_limit, schedule, unschedule, set_retention, set_notify}';
    host_functions constant text[] := '{scan_partitions, claim_jobs, load_args, renew_leases, record_job_start, complete_jobs,
        promote_jobs, admit_jobs, rescue_jobs, process_cancellations, prune_jobs, write_journal, load_step, list_parents,
        validate_plugin_schedules, register_host, unregister_host, add_statistics, list_queues, get_health}';
    allowed_function regprocedure;
begin
    execute format('grant usage on schema wasmill to %s', grantee);
    execute format('grant select on wasmill.migration to %s', grantee);
    if access in ('read', 'operate') then
        execute format('grant select on wasmill.jobs, wasmill.attempts, wasmill.steps, wasmill.limits, wasmill.schedules,
            wasmill.hosts, wasmill.plugins to %s', grantee);
    end if;
    for allowed_function in
        select oid from pg_proc
        where pronamespace = 'wasmill'::regnamespace and proname = any (('may_' || access) || case access
            when 'enqueue' then enqueue_functions
            when 'read' then read_functions
            when 'operate' then enqueue_functions || read_functions || operate_functions
            when 'host' then host_functions
            when 'sql' then '{complete_jobs, assert_completed}'
        end)
    loop
        execute format('grant execute on function %s to %s', allowed_function, grantee);
    end loop;
end
$$;

create or replace function wasmill.grant_access(role_name text, access text) returns void
language plpgsql set search_path = pg_catalog, pg_temp as $$
declare
    grantee regrole := (select oid from pg_roles where rolname = role_name);
begin
    if grantee is null then
        perform wasmill.raise_invalid_parameter(
            format('there is no role %s', to_json(role_name)), 'Create it with CREATE ROLE. Letter case matters here.');
    elsif access is null or access not in ('enqueue', 'read', 'operate', 'host', 'sql') then
        perform wasmill.raise_invalid_parameter(
            format('%s is not an access level', to_json(access)), 'Pass enqueue, read, operate, host or sql.');
    end if;
    perform wasmill.revoke_public_access();
    perform wasmill.apply_access(grantee, access);
end
$$;

select wasmill.revoke_public_access();

select wasmill.apply_access(acl.grantee::regrole, substr(proname, 5))
from pg_proc, aclexplode(proacl) as acl
where pronamespace = 'wasmill'::regnamespace and proname like 'may\_%' and acl.grantee <> proowner;
