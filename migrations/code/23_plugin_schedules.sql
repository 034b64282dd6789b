-- The schedules that plugins declare in their settings.

-- The `[[schedule]]` tables of one plugin, validated.
create or replace function wasmill.validate_plugin_schedules(kind text, declared jsonb) returns setof wasmill.cron_schedule
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return query select entry.*
    from jsonb_to_recordset(declared) as input (
        name text, cron text, args text, zone text, tenant text, queue text, priority integer, catch_up text, overlap boolean)
    cross join wasmill.build_schedule(
        kind || '.toml#' || input.name, input.cron, kind, input.args::jsonb, input.zone, input.tenant, input.queue,
        input.priority, input.catch_up, input.overlap, true) as entry;
end
$$;

-- A plugin's schedule stays while any live host declares it, and also while no host serves its
-- kind, so that it can catch up after an outage. Where hosts disagree, the latest deploy wins.
--
-- `deployed` has the schedules of the kinds that the calling host has just loaded, and
-- `removed_kinds` the kinds that it has just unloaded.
create or replace function wasmill.sync_schedules(deployed jsonb, removed_kinds text[]) returns void
language plpgsql as $$
declare
    -- A schedule that an application's transaction has locked is left for a later report.
    locked wasmill.cron_schedule[];
    declared wasmill.cron_schedule[];
    served_kinds text[];
begin
    if deployed = '{}' and not exists (select from wasmill.cron_schedule where from_plugin) then
        return;
    end if;
    perform pg_advisory_xact_lock(wasmill.get_schedules_lock());
    locked := array(select cron_schedule from wasmill.cron_schedule where from_plugin for update skip locked);
    served_kinds := array(select distinct unnest(kinds) from wasmill.hosts);
    declared := array(
        select entry
        from (select distinct key, value from wasmill.hosts join wasmill.host using (id), jsonb_each(schedules)) as plugin,
            wasmill.validate_plugin_schedules(key, value) as entry);

    delete from wasmill.cron_schedule
    where (tenant, name) in (
        select tenant, name from unnest(locked) where kind = any (served_kinds || removed_kinds)
        except select tenant, name from unnest(declared));

    -- The host whose version of a schedule was stored may have left.
    perform wasmill.store_schedule(entry) from unnest(declared) as entry
    where (tenant, name) in (
        select tenant, name from (
            select tenant, name, args, queue, priority, cron, zone, catch_up, overlap from unnest(locked)
            except select tenant, name, args, queue, priority, cron, zone, catch_up, overlap from unnest(declared)
        ) as outdated);

    perform wasmill.store_schedule(entry) from jsonb_each(deployed), wasmill.validate_plugin_schedules(key, value) as entry
    where (entry.tenant, entry.name) in (select tenant, name from unnest(locked))
        or not exists (select from wasmill.cron_schedule where (tenant, name) = (entry.tenant, entry.name));
end
$$;
