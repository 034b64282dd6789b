-- Validates arguments. Each error names the cause, and its hint gives the fix.

create or replace function wasmill.raise_invalid_parameter(message text, hint text) returns text
language plpgsql set search_path = pg_catalog, pg_temp as $$
begin
    raise exception 'wasmill: %', message using hint = hint, errcode = 'invalid_parameter_value';
end
$$;

create or replace function wasmill.raise_invalid_name(parameter_name text, name text, max_bytes integer) returns text
language sql set search_path = pg_catalog, pg_temp as $$
    select wasmill.raise_invalid_parameter(
        case
            when name is null then format('%s is null', parameter_name)
            when name = '' then format('%s is empty', parameter_name)
            else format('%s is %s bytes long, and the limit is %s', parameter_name, octet_length(name), max_bytes)
        end,
        format('Give %s a name of 1 to %s bytes.', parameter_name, max_bytes))
$$;

create or replace function wasmill.raise_invalid_kind(kind text) returns text
language sql set search_path = pg_catalog, pg_temp as $$
    select case
        when kind is null or octet_length(kind) not between 1 and 128 then wasmill.raise_invalid_name('kind', kind, 128)
        else wasmill.raise_invalid_parameter(
            format('kind %s cannot be the name of a plugin file', to_json(kind)),
            'Use letters, digits and _ . : -, and start with a letter, a digit or _.')
    end
$$;

create or replace function wasmill.raise_invalid_json(parameter_name text, json_text text, max_bytes integer) returns text
language sql set search_path = pg_catalog, pg_temp as $$
    select case
        when json_text is null then wasmill.raise_invalid_parameter(
            format('%s is null', parameter_name), 'Pass a JSON value, such as ''{}''.')
        else wasmill.raise_invalid_parameter(
            format('%s is %s bytes of JSON, and the limit is %s',
                parameter_name, octet_length(json_text), pg_size_pretty(max_bytes::bigint)),
            'Store large data in a table, a file or object storage, and pass a reference to it.')
    end
$$;

-- Hosts read in UTF-8, and one value that Postgres cannot convert would fail a whole claim.
create or replace function wasmill.is_convertible_to_utf8(value text) returns boolean
language plpgsql strict as $$
begin
    perform convert_to(value, 'UTF8');
    return true;
exception when character_not_in_repertoire or untranslatable_character then
    return false;
end
$$;

create or replace function wasmill.validate_encoding(parameter_name text, value text) returns text
language plpgsql strict as $$
begin
    if getdatabaseencoding() <> 'UTF8' and not wasmill.is_convertible_to_utf8(value) then
        perform wasmill.raise_invalid_parameter(
            format('%s has bytes that cannot be converted from the database''s encoding, %s, to UTF-8',
                parameter_name, getdatabaseencoding()),
            'Pass valid text. In a SQL_ASCII database, it must be encoded as UTF-8.');
    end if;
    return value;
end
$$;

create or replace function wasmill.validate_large_args(args jsonb, json_text text, max_bytes integer) returns text
language plpgsql as $$
begin
    json_text := wasmill.validate_json('args', json_text, max_bytes);
    if args @? 'strict $.**{1000} ? (@.type() == "array" || @.type() == "object")' then
        perform wasmill.raise_invalid_parameter(
            'args is nested over 1000 levels deep, which is the limit', 'Pass a flatter JSON value.');
    end if;
    return json_text;
end
$$;

-- Postgres compares intervals with years of 360 days and converts them with years of 365.25, and
-- fields of opposite sign can hide one that overflows a timestamp. So each measure is checked.
create or replace function wasmill.validate_interval(parameter_name text, duration interval, min_duration interval)
returns interval language plpgsql strict as $$
begin
    if duration not between min_duration and interval '100 years'
        or extract(epoch from duration) < extract(epoch from min_duration)
        or abs(extract(year from duration)) > 100 or abs(extract(day from duration)) > 36600
    then
        perform wasmill.raise_invalid_parameter(
            format('%s is %s, and must be between %s and 100 years', parameter_name, duration, min_duration),
            format('Pass an interval in that range, or leave %s out.', parameter_name));
    end if;
    return duration;
end
$$;

-- The functions below have no SET clause so that Postgres inlines them, which saves a call per option
-- on every enqueue. Only functions with a pinned search_path can call them. Every transaction
-- initializes each branch of an inlined function, so the common ones build their messages elsewhere.

create or replace function wasmill.validate_name(parameter_name text, name text, max_bytes integer) returns text
language sql as $$
    select case
        when octet_length(name) not between 1 and max_bytes then wasmill.raise_invalid_name(parameter_name, name, max_bytes)
        when getdatabaseencoding() <> 'UTF8' then wasmill.validate_encoding(parameter_name, name)
        else name
    end
$$;

create or replace function wasmill.validate_kind(kind text) returns text
language sql as $$
    select case
        when octet_length(kind) <= 128 and kind collate "C" ~ '^[A-Za-z0-9_][A-Za-z0-9_.:-]*$' then kind
        else wasmill.raise_invalid_kind(kind)
    end
$$;

create or replace function wasmill.validate_positive(parameter_name text, value bigint) returns bigint
language sql as $$
    select case
        when value <= 0 then wasmill.raise_invalid_parameter(
            format('%s is %s, and must be above zero', parameter_name, value),
            format('Pass a positive number, or leave %s out.', parameter_name))::bigint
        else value
    end
$$;

create or replace function wasmill.validate_json(parameter_name text, json_text text, max_bytes integer) returns text
language sql as $$
    select case
        when octet_length(json_text) <= max_bytes then wasmill.validate_encoding(parameter_name, json_text)
        else wasmill.raise_invalid_json(parameter_name, json_text, max_bytes)
    end
$$;

-- 2000 bytes cannot nest over 1000 levels.
create or replace function wasmill.validate_args(args jsonb, json_text text, max_bytes integer) returns text
language sql as $$
    select case
        when octet_length(json_text) <= 2000 and getdatabaseencoding() = 'UTF8' then json_text
        else wasmill.validate_large_args(args, json_text, max_bytes)
    end
$$;
