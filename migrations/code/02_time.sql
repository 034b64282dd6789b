-- Converts times to the integers that hosts exchange.

create or replace function wasmill.to_epoch_us(instant timestamptz) returns bigint
language sql as $$
    select (date_part('epoch', instant) * 1e6)::bigint
$$;

-- At most one day, which is also the result for null.
create or replace function wasmill.get_milliseconds_until(instant timestamptz) returns bigint
language sql as $$
    select greatest(0, ceil(least(86400, date_part('epoch', instant - clock_timestamp())) * 1000))::bigint
$$;

-- Jobs from schema 1 can have an interval that is negative in seconds.
create or replace function wasmill.get_timeout_ms(timeout interval) returns bigint
language sql immutable as $$
    select case when timeout is not null then greatest(1, date_part('epoch', timeout) * 1000)::bigint end
$$;
