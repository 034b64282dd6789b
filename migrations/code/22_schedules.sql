-- Stores schedules and fires them.

-- Validates a schedule, and applies the defaults.
create or replace function wasmill.build_schedule(
    name text, cron text, kind text, args jsonb, zone text, tenant text, queue text, priority integer,
    catch_up text, overlap boolean, from_plugin boolean
) returns wasmill.cron_schedule
language plpgsql as $$
declare
    entry wasmill.cron_schedule := row(
        coalesce(wasmill.validate_name('tenant', tenant, 256), ''),
        wasmill.validate_name('name', coalesce(name, ''), 256),
        wasmill.validate_kind(kind),
        wasmill.validate_args(args, args::text, 1024 * 1024),
        coalesce(wasmill.validate_name('queue', queue, 128), 'default'),
        coalesce(priority, 0),
        cron,
        wasmill.parse_cron(cron),
        wasmill.validate_time_zone(coalesce(zone, 'UTC')),
        coalesce(catch_up, 'latest'),
        coalesce(overlap, true),
        from_plugin);
begin
    if entry.catch_up not in ('latest', 'all', 'none') then
        perform wasmill.raise_invalid_parameter(format('catch_up is %s', to_json(catch_up)), 'Pass ''latest'', ''all'' or ''none''.');
    end if;
    entry.next_tick := wasmill.find_next_tick(entry.fields, entry.zone, clock_timestamp());
    entry.check_at := entry.next_tick;
    return entry;
end
$$;

-- Storing the same expression and zone again keeps the overdue ticks. Returns the next tick.
create or replace function wasmill.store_schedule(entry wasmill.cron_schedule) returns timestamptz
language plpgsql as $$
declare
    tick timestamptz;
begin
    insert into wasmill.cron_schedule as old select (entry).*
    on conflict (tenant, name) do update
    set (kind, args, queue, priority, cron, fields, zone, catch_up, overlap, from_plugin, next_tick, check_at, error) = (
        select entry.kind, entry.args, entry.queue, entry.priority, entry.cron, entry.fields, entry.zone,
            entry.catch_up, entry.overlap, entry.from_plugin, kept_tick, kept_tick, null
        from coalesce(case when (old.cron, old.zone) = (entry.cron, entry.zone) then old.next_tick end, entry.next_tick) as kept_tick)
    returning next_tick into tick;
    return tick;
end
$$;

create or replace function wasmill.schedule(
    name text,
    cron text,
    kind text,
    args jsonb default '{}',
    zone text default 'UTC',
    tenant text default null,
    queue text default 'default',
    priority integer default 0,
    catch_up text default 'latest',
    overlap boolean default true
) returns timestamptz
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if name like '%.toml#%' then
        perform wasmill.raise_invalid_parameter(format('%s is the name of a plugin''s own schedule', to_json(name)), 'Change that file, or choose another name.');
    end if;
    return wasmill.store_schedule(
        wasmill.build_schedule(name, cron, kind, args, zone, tenant, queue, priority, catch_up, overlap, false));
end
$$;

create or replace function wasmill.unschedule(name text, tenant text default null) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    delete from wasmill.cron_schedule
    where cron_schedule.name = unschedule.name and cron_schedule.tenant = coalesce(unschedule.tenant, '');
    return found;
end
$$;

-- The last tick up to `checked_at`, given an earlier one. It searches backwards, so a long outage costs little.
create or replace function wasmill.find_latest_tick(entry wasmill.cron_schedule, checked_at timestamptz) returns timestamptz
language plpgsql stable as $$
declare
    tick timestamptz := entry.next_tick;
    lookback interval := '1 s';
    later_tick timestamptz;
begin
    while checked_at - lookback > tick loop
        later_tick := wasmill.find_next_tick(entry.fields, entry.zone, checked_at - lookback);
        tick := case when later_tick <= checked_at then later_tick else tick end;
        lookback := lookback * 8;
    end loop;
    loop
        later_tick := wasmill.find_next_tick(entry.fields, entry.zone, tick);
        exit when later_tick > checked_at;
        tick := later_tick;
    end loop;
    return tick;
end
$$;

-- Fires one tick of a due schedule. The job and the advance to the next tick commit together, so each
-- tick adds exactly one job.
create or replace function wasmill.fire_schedule(entry wasmill.cron_schedule, checked_at timestamptz) returns void
language plpgsql as $$
declare
    tick timestamptz;
begin
    if entry.from_plugin and not wasmill.is_served(entry.kind, null) then
        entry.check_at := checked_at + interval '1 minute';
    else
        tick := case entry.catch_up when 'all' then entry.next_tick else wasmill.find_latest_tick(entry, checked_at) end;
        if (entry.catch_up <> 'none' or tick > checked_at - interval '1 minute')
            and (entry.overlap or not wasmill.is_job_active(entry.last_job_id))
        then
            entry.last_job_id := (wasmill.add_jobs(
                wasmill.create_job_template(
                    entry.kind, entry.queue, nullif(entry.tenant, ''), entry.priority, tick, null, null, null, null,
                    jsonb_build_object(
                        'schedule', entry.name,
                        'tick', to_char(tick at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')),
                    null, null, null, null),
                array[entry.args]))[1];
        end if;
        entry.next_tick := wasmill.find_next_tick(entry.fields, entry.zone, tick);
        entry.check_at := entry.next_tick;
    end if;
    update wasmill.cron_schedule
    set next_tick = entry.next_tick, check_at = entry.check_at, last_job_id = entry.last_job_id, error = null
    where (tenant, name) = (entry.tenant, entry.name);
end
$$;

create or replace function wasmill.get_schedules_lock() returns bigint
language sql immutable as $$
    select hashtextextended('wasmill schedules', 0)
$$;

-- Returns how many schedules were due.
create or replace function wasmill.fire_schedules(batch_size integer) returns integer
language plpgsql as $$
declare
    checked_at timestamptz := clock_timestamp();
    due_schedules wasmill.cron_schedule[];
    entry wasmill.cron_schedule;
begin
    perform pg_advisory_xact_lock_shared(wasmill.get_schedules_lock());
    due_schedules := array(select cron_schedule from wasmill.cron_schedule where check_at <= checked_at order by check_at limit batch_size for update skip locked);
    begin
        perform wasmill.fire_schedule(due_entry, checked_at) from unnest(due_schedules) as due_entry;
    exception when data_exception then
        -- One schedule has become invalid, for example because the server no longer has its zone.
        foreach entry in array due_schedules loop
            begin
                perform wasmill.fire_schedule(entry, checked_at);
            exception when data_exception then
                update wasmill.cron_schedule set check_at = checked_at + interval '1 minute', error = sqlerrm
                where (tenant, name) = (entry.tenant, entry.name);
            end;
        end loop;
    end;
    return cardinality(due_schedules);
end
$$;
