-- Adds jobs. docs/sql.md describes the public functions.

create or replace function wasmill.get_max_args_bytes() returns integer
language sql immutable as $$
    select 8 * 1024 * 1024
$$;

create or replace function wasmill.create_job_template(
    kind text, queue text, tenant text, priority integer, run_at timestamptz, max_attempts integer, fuel bigint,
    memory_bytes bigint, timeout interval, meta jsonb, unique_key text, order_key text, limit_key text,
    regardless boolean
) returns wasmill.job
language sql immutable as $$
    select row(
        null, null, run_at, priority, kind, queue, tenant, null, max_attempts, fuel, memory_bytes, timeout, meta,
        null, null, null, unique_key, order_key, limit_key, regardless)::wasmill.job
$$;

create or replace function wasmill.validate_options(
    template wasmill.job, delay interval, parent_ids bigint[], debounce interval, throttle interval
) returns void
language plpgsql as $$
declare
    -- An assignment instead of PERFORM, which saves an enqueue the cost of starting a query.
    null_count integer := num_nulls(
        wasmill.validate_positive('max_attempts', template.max_attempts),
        wasmill.validate_positive('fuel', template.fuel),
        wasmill.validate_positive('memory_bytes', template.memory_bytes),
        wasmill.validate_interval('timeout', template.timeout, '1 millisecond'),
        wasmill.validate_interval('delay', delay, '0'),
        wasmill.validate_interval('debounce', debounce, '1 millisecond'),
        wasmill.validate_interval('throttle', throttle, '1 millisecond'),
        wasmill.validate_name('unique_key', template.unique_key, 512),
        wasmill.validate_name('order_key', template.order_key, 256),
        wasmill.validate_name('limit_key', template.limit_key, 256),
        wasmill.validate_json('meta', coalesce(template.meta::text, ''), 16 * 1024),
        case
            when not isfinite(template.run_at) then wasmill.raise_invalid_parameter(
                format('run_at is %s', template.run_at), 'Pass a finite time, or leave run_at out to run now.')
            when template.run_at is not null and delay is not null then wasmill.raise_invalid_parameter(
                'both run_at and delay are given', 'Pass one of them.')
            when coalesce(debounce, throttle) is not null and template.unique_key is null then wasmill.raise_invalid_parameter(
                'debounce and throttle need a unique_key', 'Pass the key that the repeated jobs share.')
            when debounce is not null and num_nonnulls(throttle, template.run_at, delay, template.order_key, parent_ids) > 0
                then wasmill.raise_invalid_parameter(
                    'debounce alone decides when its job starts',
                    'Leave out throttle, run_at, delay, order_key and after.')
        end);
begin
end
$$;

-- Adds one job per element of `all_args`, each with the options of `template`. Returns ids in order.
create or replace function wasmill.add_jobs(
    template wasmill.job, all_args jsonb[], delay interval default null, parent_ids bigint[] default null,
    debounce interval default null, throttle interval default null
) returns bigint[]
language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    ids bigint[];
begin
    template.created_at := clock_timestamp();
    template.kind := wasmill.validate_kind(template.kind);
    template.queue := coalesce(wasmill.validate_name('queue', template.queue, 128), 'default');
    template.tenant := coalesce(wasmill.validate_name('tenant', template.tenant, 256), '');
    template.priority := coalesce(template.priority, 0);
    if num_nonnulls(
        template.max_attempts, template.fuel, template.memory_bytes, template.timeout, template.meta, template.run_at, delay,
        template.unique_key, template.order_key, template.limit_key, debounce, throttle) > 0
    then
        perform wasmill.validate_options(template, delay, parent_ids, debounce, throttle);
    end if;
    template.run_at := coalesce(template.run_at, template.created_at + coalesce(delay, debounce), template.created_at);
    if parent_ids is not null then
        parent_ids := wasmill.validate_parents(parent_ids, template.tenant);
    end if;
    template.regardless := case when parent_ids is not null then coalesce(template.regardless, false) end;

    if cardinality(all_args) = 1 then
        ids := array[nextval('wasmill.counter')];
    else
        -- Allocated together, so that the ids are usually consecutive and can share queue entries.
        ids := array(select nextval('wasmill.counter') from generate_series(1, cardinality(all_args)));
    end if;
    if ids = '{}' then
        return ids;
    elsif template.unique_key is not null then
        template.id := ids[1];
        template.args := all_args[1]::text;
        template.args := wasmill.validate_args(all_args[1], template.args, wasmill.get_max_args_bytes());
        ids := array[wasmill.acquire_unique_key(template, debounce, throttle)];
        if ids[1] <> template.id then
            return ids;
        end if;
    end if;

    insert into wasmill.job
    select id, template.created_at, template.run_at, template.priority, template.kind, template.queue, template.tenant,
        wasmill.validate_args(args, args_text, wasmill.get_max_args_bytes()),
        template.max_attempts, template.fuel, template.memory_bytes, template.timeout, template.meta, template.parent_id,
        template.original_id, template.depth, template.unique_key, template.order_key, template.limit_key, template.regardless
    from (select id, args, args::text from (select unnest(ids), unnest(all_args)) as input (id, args) offset 0)
        as input (id, args, args_text);

    if (template.order_key is not null or parent_ids is not null or exists (select from wasmill.limit_rule))
        and wasmill.block_new_jobs(template, ids, parent_ids)
    then
        null;
    elsif template.run_at > template.created_at then
        insert into wasmill.scheduled_job (job_id, run_at, partition_hash)
        select unnest(ids), template.run_at, wasmill.get_partition_hash(template.queue, template.kind, template.priority, template.tenant);
    else
        perform wasmill.add_new_entries(template, ids);
    end if;
    return ids;
end
$$;

-- The fast path of add_jobs for one job with no further options, at half the cost to the application's
-- transaction. Returns null, and adds nothing, where limits may apply.
create or replace function wasmill.add_plain_job(kind text, args jsonb, queue text, tenant text, priority integer)
returns bigint language plpgsql as $$
declare
    enqueued_at constant timestamptz := clock_timestamp();
    new_id bigint;
begin
    insert into wasmill.job (id, created_at, run_at, priority, kind, queue, tenant, args)
    select nextval('wasmill.counter'), enqueued_at, enqueued_at, coalesce(priority, 0), wasmill.validate_kind(kind),
        coalesce(wasmill.validate_name('queue', queue, 128), 'default'),
        coalesce(wasmill.validate_name('tenant', tenant, 256), ''),
        wasmill.validate_args(args, args_text, wasmill.get_max_args_bytes())
    from (select args::text offset 0) as input (args_text)
    where not exists (select from wasmill.limit_rule)
    returning job.id into new_id;
    if found then
        insert into wasmill.queue_entry (
            job_id, seq, ready_us, priority, has_history, has_limit_key, queue, kind, tenant, marker_xid, marker_first_seq)
        values (
            new_id, new_id, wasmill.to_epoch_us(enqueued_at), coalesce(priority, 0), false, false, coalesce(queue, 'default'), kind,
            coalesce(tenant, ''), pg_current_xact_id(), new_id);
    end if;
    return new_id;
end
$$;

create or replace function wasmill.enqueue_many(
    kind text,
    args jsonb[],
    queue text default 'default',
    tenant text default null,
    priority integer default 0,
    run_at timestamptz default null,
    delay interval default null,
    max_attempts integer default null,
    fuel bigint default null,
    memory_bytes bigint default null,
    timeout interval default null,
    meta jsonb default null,
    order_key text default null,
    limit_key text default null,
    after bigint[] default null,
    regardless boolean default false
) returns setof bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    return query select unnest(wasmill.add_jobs(
        wasmill.create_job_template(
            kind, queue, tenant, priority, run_at, max_attempts, fuel, memory_bytes, timeout, meta,
            null, order_key, limit_key, regardless),
        args, delay, after));
end
$$;

create or replace function wasmill.enqueue(
    kind text,
    args jsonb default '{}',
    queue text default 'default',
    tenant text default null,
    priority integer default 0,
    run_at timestamptz default null,
    delay interval default null,
    max_attempts integer default null,
    fuel bigint default null,
    memory_bytes bigint default null,
    timeout interval default null,
    meta jsonb default null,
    order_key text default null,
    limit_key text default null,
    after bigint[] default null,
    regardless boolean default false,
    unique_key text default null,
    debounce interval default null,
    throttle interval default null
) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    new_id bigint;
begin
    if num_nonnulls(
        run_at, delay, max_attempts, fuel, memory_bytes, timeout, meta, order_key, limit_key, after, unique_key,
        debounce, throttle) = 0
    then
        new_id := wasmill.add_plain_job(kind, args, queue, tenant, priority);
    end if;
    if new_id is not null then
        return new_id;
    end if;
    return (wasmill.add_jobs(
        wasmill.create_job_template(
            kind, queue, tenant, priority, run_at, max_attempts, fuel, memory_bytes, timeout, meta,
            unique_key, order_key, limit_key, regardless),
        array[args], delay, after, debounce, throttle))[1];
end
$$;

-- Adds the jobs that a handler has spawned. Each element of `child_groups` is a run of children with the
-- same options, and its `after` has indexes into all the children. The host has checked them against the grant.
create or replace function wasmill.add_children(parent_id bigint, child_groups jsonb) returns void
language plpgsql as $$
declare
    parent record;
    child record;
    template wasmill.job;
    ids bigint[] := '{}';
begin
    select queue, tenant, depth into strict parent from wasmill.job where id = add_children.parent_id;
    for child in
        select * from jsonb_to_recordset(child_groups) as child_group (
            kind text, args text[], priority integer, delay_ms bigint, order_key text, limit_key text,
            after integer[], regardless boolean, meta jsonb)
    loop
        template := wasmill.create_job_template(
            child.kind, parent.queue, nullif(parent.tenant, ''), child.priority, null, null, null, null, null, child.meta,
            null, child.order_key, child.limit_key, child.regardless);
        template.parent_id := parent_id;
        template.depth := coalesce(parent.depth, 0) + 1;
        ids := ids || wasmill.add_jobs(template, child.args::jsonb[], child.delay_ms * interval '1 ms',
            (select array_agg(ids[n + 1]) from unnest(child.after) as n));
    end loop;
end
$$;
