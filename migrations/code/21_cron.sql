-- Cron expressions. They are parsed here, and not in the host, so that `schedule` can reject an invalid one.

-- The elements of `names` stand for `min_value`, `min_value` + 1, and so on.
create or replace function wasmill.parse_cron_field(field text, field_name text, min_value integer, max_value integer, names text[] default '{}')
returns integer[] language plpgsql immutable as $$
declare
    item text;
    parts text[];
    range_start integer;
    range_end integer;
    step integer;
    allowed_values integer[] := '{}';
begin
    foreach item in array string_to_array(field, ',') loop
        if field_name = 'day' and item = 'l' then
            allowed_values := allowed_values || 0;
            continue;
        end if;
        parts := regexp_match(item, '^(?:([*?])|([0-9]{1,2}|[a-z]{3})(?:-([0-9]{1,2}|[a-z]{3}))?)(?:/([0-9]{1,2}))?$');
        range_start := case
            when parts[1] is not null then min_value
            when parts[2] < 'a' collate "C" then parts[2]::integer
            else array_position(names, parts[2]) + min_value - 1
        end;
        step := coalesce(parts[4]::integer, 1);
        range_end := case
            when parts[3] is null then case when coalesce(parts[1], parts[4]) is null then range_start else max_value end
            when parts[3] < 'a' collate "C" then parts[3]::integer
            when parts[3] = 'sun' and field_name = 'weekday' and range_start > 0 then 7
            else array_position(names, parts[3]) + min_value - 1
        end;
        if (min_value <= range_start and range_start <= range_end and range_end <= max_value and step between 1 and max_value + 1) is not true then
            perform wasmill.raise_invalid_parameter(
                format('%s is not valid in the %s field of a cron expression', to_json(item), field_name),
                format('Use *, values from %s to %s, ascending ranges such as 1-5, steps such as */2, and commas.', min_value, max_value));
        end if;
        allowed_values := allowed_values || array(select generate_series(range_start, range_end, step));
    end loop;
    return array(select distinct unnest(allowed_values) order by 1);
end
$$;

create or replace function wasmill.parse_cron(expression text) returns wasmill.cron
language plpgsql immutable as $$
declare
    field_texts text[] := regexp_split_to_array(lower(btrim(left(expression, 1000), E' \t\r\n')), '\s+');
    fields wasmill.cron;
begin
    if cardinality(field_texts) = 1 then
        field_texts := string_to_array(case field_texts[1]
            when '@hourly' then '0 * * * *'
            when '@daily' then '0 0 * * *'
            when '@midnight' then '0 0 * * *'
            when '@weekly' then '0 0 * * 0'
            when '@monthly' then '0 0 1 * *'
            when '@yearly' then '0 0 1 1 *'
            when '@annually' then '0 0 1 1 *'
        end, ' ');
    end if;
    if cardinality(field_texts) = 5 then
        field_texts := '0'::text || field_texts;
    end if;
    if cardinality(field_texts) is distinct from 6 or length(expression) > 1000 then
        perform wasmill.raise_invalid_parameter(
            format('%s is not a cron expression', coalesce(to_json(left(expression, 100))::text, 'null')),
            'Give minute, hour, day, month and weekday, as in ''30 9 * * mon-fri''. Seconds may come first.');
    end if;
    fields := row(
        wasmill.parse_cron_field(field_texts[1], 'second', 0, 59),
        wasmill.parse_cron_field(field_texts[2], 'minute', 0, 59),
        wasmill.parse_cron_field(field_texts[3], 'hour', 0, 23),
        wasmill.parse_cron_field(field_texts[4], 'day', 1, 31),
        wasmill.parse_cron_field(field_texts[5], 'month', 1, 12, '{jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec}'),
        array_replace(wasmill.parse_cron_field(field_texts[6], 'weekday', 0, 7, '{sun,mon,tue,wed,thu,fri,sat}'), 7, 0),
        field_texts[4] not in ('*', '?') and field_texts[6] not in ('*', '?'));
    if wasmill.find_next_local_time(fields, '2000-01-01') is null then
        perform wasmill.raise_invalid_parameter(format('%s never fires', to_json(expression)), 'Name a day that the month has, or L for its last.');
    end if;
    return fields;
end
$$;

-- Postgres also takes abbreviations and POSIX rules, in which 'UTC+3' lies west of Greenwich.
create or replace function wasmill.validate_time_zone(zone text) returns text
language plpgsql stable as $$
declare
    -- IANA's names without an area, and the zones that they link to. Postgres would read some as
    -- abbreviations, which have no daylight saving, and some systems do not install the others.
    links constant jsonb := '{
        "cet": "Europe/Brussels", "cst6cdt": "America/Chicago", "cuba": "America/Havana", "eet": "Europe/Athens",
        "egypt": "Africa/Cairo", "eire": "Europe/Dublin", "est": "America/Panama", "est5edt": "America/New_York",
        "gb": "Europe/London", "gb-eire": "Europe/London", "hongkong": "Asia/Hong_Kong", "hst": "Pacific/Honolulu",
        "iceland": "Atlantic/Reykjavik", "iran": "Asia/Tehran", "israel": "Asia/Jerusalem", "jamaica": "America/Jamaica",
        "japan": "Asia/Tokyo", "kwajalein": "Pacific/Kwajalein", "libya": "Africa/Tripoli", "met": "Europe/Brussels",
        "mst": "America/Phoenix", "mst7mdt": "America/Denver", "navajo": "America/Denver", "nz": "Pacific/Auckland",
        "nz-chat": "Pacific/Chatham", "poland": "Europe/Warsaw", "portugal": "Europe/Lisbon", "prc": "Asia/Shanghai",
        "pst8pdt": "America/Los_Angeles", "roc": "Asia/Taipei", "rok": "Asia/Seoul", "singapore": "Asia/Singapore",
        "turkey": "Europe/Istanbul", "w-su": "Europe/Moscow", "wet": "Europe/Lisbon"}';
begin
    zone := case
        when zone ~* '^(etc/gmt0|gmt([+-]?0)?|greenwich|uct|universal|zulu)$' then 'UTC'
        else coalesce(links ->> lower(zone collate "C"), zone)
    end;
    if zone !~* '^(utc|[a-z_]+(/[a-z_-]+)+|etc/gmt[+-](1[0-2]|[0-9])|etc/gmt-1[34])$' or now() at time zone zone is null then
        raise invalid_parameter_value;
    end if;
    return zone;
exception when invalid_parameter_value then
    return wasmill.raise_invalid_parameter(
        format('%s is not a time zone', coalesce(to_json(zone)::text, 'null')),
        'Use UTC or an IANA name, such as ''Europe/Berlin''.');
end
$$;

-- The first matching local time after this one. Null if there is none in nine years, which
-- covers the longest wait for a leap day.
create or replace function wasmill.find_next_local_time(fields wasmill.cron, after timestamp) returns timestamp
language plpgsql immutable as $$
declare
    start timestamp := date_trunc('second', after) + interval '1 s';
    day date := start;
    from_second integer := date_part('epoch', start - day);
    matches_date boolean;
    matches_weekday boolean;
    hour integer;
    minute integer;
    second integer;
begin
    while day < start + interval '9 years' loop
        if date_part('month', day)::integer <> all (fields.months) then
            day := date_trunc('month', day::timestamp) + interval '1 month';
            from_second := 0;
            continue;
        end if;
        matches_date := date_part('day', day)::integer = any (fields.days) or fields.days[1] = 0 and date_part('day', day + 1) = 1;
        matches_weekday := date_part('dow', day)::integer = any (fields.weekdays);
        if matches_date and matches_weekday or fields.either_day and (matches_date or matches_weekday) then
            foreach hour in array fields.hours loop
                continue when hour * 3600 + 3599 < from_second;
                foreach minute in array fields.minutes loop
                    continue when hour * 3600 + minute * 60 + 59 < from_second;
                    foreach second in array fields.seconds loop
                        if hour * 3600 + minute * 60 + second >= from_second then
                            return day + make_time(hour, minute, second);
                        end if;
                    end loop;
                end loop;
            end loop;
        end if;
        day := day + 1;
        from_second := 0;
    end loop;
    return null;
end
$$;

create or replace function wasmill.get_utc_offset(instant timestamptz, zone text) returns interval
language sql stable as $$
    select (instant at time zone zone) - (instant at time zone 'UTC')
$$;

-- A schedule that runs in every hour follows elapsed time: it skips the local times that daylight saving
-- skips, and repeats those that it repeats. Any other fires once for each local time: at its first
-- occurrence, or at the end of the gap that contains it.
create or replace function wasmill.find_next_tick(fields wasmill.cron, zone text, after timestamptz) returns timestamptz
language plpgsql stable as $$
declare
    is_hourly constant boolean := cardinality(fields.hours) = 24;
    next_offset constant interval := wasmill.get_utc_offset(after + interval '3 hours', zone);
    local_time timestamp := after at time zone zone;
    tick timestamptz;
    first_occurrence timestamptz;
begin
    loop
        local_time := wasmill.find_next_local_time(fields, local_time);
        -- Postgres returns the later occurrence of a repeated local time, and a later time for a skipped one.
        tick := local_time at time zone zone;
        if tick at time zone zone <> local_time then
            while (local_time at time zone zone) at time zone zone <> local_time loop
                local_time := date_trunc('minute', local_time) + interval '1 minute';
            end loop;
            tick := local_time at time zone zone;
            exit when not is_hourly;
            local_time := local_time - interval '1 s';
            continue;
        end if;
        first_occurrence := (local_time - wasmill.get_utc_offset(tick - interval '3 hours', zone)) at time zone 'UTC';
        if first_occurrence at time zone zone = local_time and (first_occurrence > after or not is_hourly) then
            tick := first_occurrence;
        end if;
        exit when tick > after;
    end loop;

    if is_hourly and next_offset < wasmill.get_utc_offset(after, zone) then
        first_occurrence := (wasmill.find_next_local_time(fields, (after at time zone 'UTC') + next_offset) - next_offset)
            at time zone 'UTC';
        if wasmill.get_utc_offset(first_occurrence, zone) = next_offset then
            return least(tick, first_occurrence);
        end if;
    end if;
    return tick;
end
$$;

create or replace function wasmill.cron_ticks(cron text, zone text default 'UTC', after timestamptz default now(), count integer default 5)
returns setof timestamptz
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
declare
    fields wasmill.cron := wasmill.parse_cron(cron);
begin
    zone := wasmill.validate_time_zone(zone);
    if (isfinite(after) and count between 1 and 100000) is not true then
        perform wasmill.raise_invalid_parameter('after or count is out of range', 'Pass a finite time, and a count from 1 to 100000.');
    end if;
    for n in 1..count loop
        after := wasmill.find_next_tick(fields, zone, after);
        return next after;
    end loop;
end
$$;
