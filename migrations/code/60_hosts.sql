-- The registry of hosts.

-- Whether a live host has this plugin, and serves this queue. A null queue stands for any.
create or replace function wasmill.is_served(kind text, queue text) returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from wasmill.hosts where kind = any (kinds) and (queue is null or queues is null or queue = any (queues)));
end
$$;

-- Null `plugins` keeps the stored description, so a routine call is small however many there
-- are. `is_registered` is false when there was nothing to keep, or when the host's row had expired.
create or replace function wasmill.register_host(
    id bigint, name text, host_group text, queues text[], plugins jsonb, listening boolean, clock_us bigint,
    schedules jsonb, failures text[]
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    reported_at timestamptz := clock_timestamp();
    skew interval := timestamptz 'epoch' + clock_us * interval '1 us' - reported_at;
    is_registered boolean;
    previous_plugins jsonb := (select host.plugins from wasmill.host join wasmill.hosts using (id) where host.id = id);
    deployed jsonb := '{}';
    removed_kinds text[];
begin
    is_registered := coalesce(plugins, previous_plugins) is not null;
    if plugins is not null then
        insert into wasmill.host values (
            id, name, host_group, queues,
            array(select plugin ->> 'kind' from jsonb_array_elements(plugins) as plugin where plugin ->> 'version' is not null),
            plugins, listening, skew, reported_at, reported_at, schedules, failures)
        on conflict on constraint host_pkey do update
        set host_group = excluded.host_group, kinds = excluded.kinds, plugins = excluded.plugins, schedules = excluded.schedules;

        -- Only this host's own deploys count, so that it never undoes a newer one elsewhere.
        select coalesce(jsonb_object_agg(kind, schedules -> kind) filter (where schedules ? kind), '{}'),
            array_agg(kind) filter (where current_plugin.version is null)
        into deployed, removed_kinds
        from jsonb_to_recordset(plugins) as current_plugin (kind text, version text)
        full join jsonb_to_recordset(previous_plugins) as previous_plugin (kind text, version text) using (kind)
        where current_plugin.version is distinct from previous_plugin.version;
    end if;
    if is_registered then
        update wasmill.host set listening = listening, clock_skew = skew, seen_at = reported_at, failures = failures where host.id = id;
        perform wasmill.sync_schedules(deployed, removed_kinds);
    end if;
    perform wasmill.advance_counter();
    perform wasmill.record_backlog();
    return json_build_object(
        'is_registered', is_registered,
        'installation_id', (select installation.id from wasmill.installation),
        'group_size', (select count(*) from wasmill.hosts join wasmill.host using (id) where host.host_group = host_group),
        'notify_queue', wasmill.get_notify_queue_status());
end
$$;

create or replace function wasmill.unregister_host(id bigint) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
    delete from wasmill.host where host.id = unregister_host.id;
    select wasmill.sync_schedules('{}', '{}')
$$;

-- How full the notification queue is, and the session that most likely keeps it from being truncated. Postgres
-- does not show who listens, but only a listener inside a transaction or blocked on its client can.
create or replace function wasmill.get_notify_queue_status() returns json
language sql security definer set search_path = pg_catalog, pg_temp as $$
    select json_build_object('usage', usage, 'suspect', case when usage > 0 then (
        select format('pid %s (%s, user %s, %s since %s)', pid, coalesce(nullif(application_name, ''), 'unnamed'),
            usename, state, date_trunc('second', coalesce(xact_start, state_change)))
        from pg_stat_activity
        where backend_type = 'client backend' and pid <> pg_backend_pid()
            and (xact_start is not null or wait_event = 'ClientWrite')
        order by coalesce(xact_start, state_change) limit 1
    ) end)
    from pg_notification_queue_usage() as usage
$$;
