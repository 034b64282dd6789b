-- The facts that `wasmill doctor` evaluates.

create or replace function wasmill.get_health() returns json
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select json_build_object(
        'hosts', array(
            select json_build_object(
                'name', name, 'listening', listening, 'skew_s', date_part('epoch', clock_skew),
                'failures', (select failures from wasmill.host where id = hosts.id))
            from wasmill.hosts order by name),
        'refused_plugins', array(
            select json_build_object('kind', kind, 'host', host, 'error', error, 'is_serving', version is not null)
            from wasmill.plugins where error is not null order by version is not null, kind, host limit 20),
        'failing_schedules', array(
            select format('schedule %s cannot fire: %s', case when wasmill.is_convertible_to_utf8(name) then to_json(name) end, error)
            from wasmill.cron_schedule where error is not null limit 20),
        'has_public_access', wasmill.has_public_access(),
        'is_counter_behind', wasmill.is_counter_behind(),
        'unserved', array(
            select json_build_object('queue', queue, 'kind', kind, 'queue_served', exists (
                select from wasmill.hosts where queues is null or queue = any (queues)))
            from (select distinct queue, kind from wasmill.list_partition_groups()) as backlog
            where not exists (
                select from wasmill.hosts where (queues is null or queue = any (queues)) and kind = any (kinds))
            order by queue, kind limit 20),
        'old_snapshots', array(
            select format('pid %s (%s, user %s, %s) has held a snapshot for %s', pid,
                coalesce(nullif(application_name, ''), 'unnamed'), usename, state, date_trunc('second', now() - xact_start))
            from pg_stat_activity
            where backend_type = 'client backend' and datname = current_database() and pid <> pg_backend_pid()
                and coalesce(backend_xmin, backend_xid) is not null
                and (xact_start < now() - interval '5 minutes' or greatest(age(backend_xmin), age(backend_xid)) > 1000
                    and xact_start < now() - interval '1 second')
            union all
            select format('replication slot %s holds back %s transactions', slot_name, age(xmin))
            from pg_replication_slots where age(xmin) > 100000
            union all
            select format('prepared transaction %L has been open since %s', gid, date_trunc('second', prepared))
            from pg_prepared_xacts where prepared < now() - interval '5 minutes'),
        'sees_all_sessions', pg_has_role('pg_read_all_stats', 'usage'),
        'notify_off', not coalesce(nullif(current_setting('wasmill.notify', true), '')::boolean, (select notify from wasmill.installation)),
        'notify_queue', wasmill.get_notify_queue_status(),
        'durable', current_setting('fsync')::boolean and current_setting('synchronous_commit') <> 'off',
        'autovacuum', current_setting('autovacuum')::boolean,
        'clock_us', wasmill.to_epoch_us(clock_timestamp()))
$$;
