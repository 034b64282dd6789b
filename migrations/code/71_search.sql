-- Searches jobs in bounded time, however many there are.

-- Queries for the ids that may match, each through one index. $1 to $4 are this function's arguments,
-- $5 is the id to search below, and $6 the number of ids.
create or replace function wasmill.list_id_queries(state text, kind text, queue text, tenant text) returns text[]
language sql immutable as $$
    select coalesce(nullif(array_remove(array[
        case when tenant is not null then 'select id from wasmill.job where tenant = $4 and tenant <> ''''' end,
        case when queue <> 'default' then 'select id from wasmill.job where queue = $3 and queue <> ''default''' end,
        case when kind is not null then 'select id from wasmill.job where kind = $2' end,
        case state
            when 'ready' then 'select id from wasmill.list_newest_ready_jobs($5, $6)'
            when 'scheduled' then 'select job_id from wasmill.scheduled_job'
            when 'waiting' then 'select job_id from wasmill.waiting_job'
            when 'running' then 'select unnest(job_ids) from wasmill.lease'
            when 'succeeded' then 'select distinct job_id from wasmill.attempt where job_id < $5 order by 1 desc limit $6'
            when 'failed' then 'select job_id from wasmill.attempt where final_state = $1'
            when 'cancelled' then '(select job_id from wasmill.attempt where final_state = $1 and job_id < $5 order by 1 desc limit $6)
                union (select job_id from wasmill.cancel_request where job_id < $5 order by 1 desc limit $6)'
        end
    ], null), '{}'), array['select id from wasmill.job'])
$$;

-- The newest ids that match; null matches everything. Each iteration checks the next ids of whichever
-- filter is sparsest there. It stops after 100 ms, and `next` is the cursor to continue from.
create or replace function wasmill.find_jobs(
    state text, kind text, queue text, tenant text, before bigint, max_rows integer
) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_custom_plan set jit = off as $$
#variable_conflict use_variable
declare
    deadline constant timestamptz := clock_timestamp() + interval '100 ms';
    page_size integer := least(2000, max_rows + 1);
    id_query text;
    ids bigint[];
    candidate_ids bigint[];
    matches bigint[] := '{}';
begin
    if state not in ('scheduled', 'waiting', 'ready', 'running', 'succeeded', 'failed', 'cancelled') then
        perform wasmill.raise_invalid_parameter(
            format('%s is not a state', to_json(state)),
            'Pass scheduled, waiting, ready, running, succeeded, failed or cancelled.');
    end if;
    before := coalesce(before, 9223372036854775807);
    loop
        candidate_ids := null;
        foreach id_query in array wasmill.list_id_queries(state, kind, queue, tenant) loop
            execute 'select array(select id from (' || id_query || ') as source (id) where id < $5 order by id desc limit $6)'
            into ids using state, kind, queue, tenant, before, page_size;
            if candidate_ids is null or coalesce(ids[page_size], 0) < candidate_ids[page_size] then
                candidate_ids := ids;
            end if;
        end loop;
        before := candidate_ids[page_size];
        if state is not null then
            candidate_ids := array(
                select job_id from wasmill.job_location where job_id = any (candidate_ids) and job_location.state = state);
        end if;
        matches := matches || array(
            select id from (select id, job.kind, job.queue, job.tenant from wasmill.job where id = any (candidate_ids) offset 0) as job
            where (kind is null or job.kind = kind) and (queue is null or job.queue = queue)
                and (tenant is null or job.tenant = tenant)
            order by id desc);
        exit when before is null or cardinality(matches) >= max_rows or clock_timestamp() > deadline;
        page_size := least(2000, page_size * 4);
    end loop;
    return json_build_object(
        'jobs', matches[:max_rows], 'next', case when cardinality(matches) > max_rows then matches[max_rows] else before end);
end
$$;

create or replace function wasmill.summarize_jobs(ids bigint[]) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set plan_cache_mode = force_custom_plan set jit = off as $$
begin
    -- One by one, since the planner cannot tell how many jobs the queue entries represent.
    return (
        select coalesce(json_agg(output_row order by id desc), '[]') from (select distinct unnest(ids)) as input (requested_id)
        cross join lateral (select * from wasmill.job_summary where id = requested_id offset 0) as output_row);
end
$$;

create or replace function wasmill.list_jobs(
    state text, kind text, queue text, tenant text, before bigint, max_rows integer
) returns json
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
    select json_build_object(
        'jobs', wasmill.summarize_jobs(array(select json_array_elements_text(page -> 'jobs')::bigint)),
        'next', page -> 'next')
    from wasmill.find_jobs(state, kind, queue, tenant, before, max_rows) as page
$$;
