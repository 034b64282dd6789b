-- Runs finished jobs again, as copies that keep the idempotency key.

create or replace function wasmill.get_inherited_key_time(copy_id bigint) returns bigint
language plpgsql stable as $$
begin
    return (select key_time_us from wasmill.inherited_key where job_id = copy_id);
end
$$;

-- An idempotency key is the installation's id, this time if there is one, and the original's id. A
-- clone of the database has the same installation id and allocates the same job ids, but at other times.
create or replace function wasmill.get_key_time(id bigint, original_id bigint, created_at timestamptz, last_untimed_id bigint)
returns bigint language sql as $$
    select case
        when original_id is not null then wasmill.get_inherited_key_time(id)
        when id > last_untimed_id then wasmill.to_epoch_us(created_at)
    end
$$;

-- The job itself, or the last of the copies that `retry` has made of it and of its copies.
create or replace function wasmill.find_latest_copy(job_id bigint) returns bigint
language plpgsql stable as $$
declare
    copy_id bigint;
begin
    loop
        select max(id) into copy_id from (
            select id from wasmill.job where parent_id = job_id and original_id is not null offset 0) as copies;
        exit when copy_id is null;
        job_id := copy_id;
    end loop;
    return job_id;
end
$$;

-- Returns null if one of its parents has been deleted, since the copy would run on a part of its input.
create or replace function wasmill.copy_job(source_id bigint) returns bigint
language plpgsql as $$
declare
    template wasmill.job;
    parent_ids bigint[];
    copy_id bigint;
    key_time_us bigint;
begin
    select * into strict template from wasmill.job where id = source_id;
    key_time_us := wasmill.get_key_time(
        source_id, template.original_id, template.created_at, (select last_untimed_id from wasmill.installation));
    template.id := null;
    template.tenant := nullif(template.tenant, '');
    template.run_at := null;
    template.parent_id := source_id;
    template.original_id := coalesce(template.original_id, source_id);
    if template.regardless is not null then
        parent_ids := array(select distinct wasmill.find_latest_copy(parent_id) from wasmill.dependency where job_id = source_id);
        if (select count(*) from wasmill.job where id = any (parent_ids)) < cardinality(parent_ids) then
            return null;
        end if;
    end if;
    copy_id := (wasmill.add_jobs(template, array[template.args::jsonb], null, parent_ids))[1];
    -- Under a unique key, the id may be that of a job that already existed.
    if (select parent_id = source_id and original_id is not null from wasmill.job where id = copy_id) then
        insert into wasmill.step
        select copy_id, saved_at, repetition, name, value from wasmill.step where job_id = source_id on conflict do nothing;
        insert into wasmill.inherited_key select copy_id, key_time_us where key_time_us is not null on conflict do nothing;
    end if;
    return copy_id;
end
$$;

-- Returns those of these jobs that are in a final state and not being deleted, in id order. It
-- updates them, and does not only lock them, so that a transaction with an older snapshot gets
-- serialization_failure where it would overlook a copy.
create or replace function wasmill.lock_finished_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    job_ids := array(
        select id from wasmill.job
        where id = any (array(
            select job_id from wasmill.job_location where job_id = any (job_ids) and state in ('succeeded', 'failed', 'cancelled')))
        order by id for no key update);
    update wasmill.job set parent_id = parent_id where id = any (job_ids);
    return array(
        select unnest(job_ids) except select job_id from wasmill.cancel_request where job_id = any (job_ids) and erase order by 1);
end
$$;

create or replace function wasmill.retry(id bigint) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    state text := wasmill.get_job_state(id);
begin
    if state not in ('succeeded', 'failed', 'cancelled') then
        perform wasmill.raise_invalid_parameter(
            format('job %s is still %s', id, state), 'Only a finished job can be retried. Wait for it, or cancel it.');
    elsif wasmill.lock_finished_jobs(array[id]) = '{}' then
        raise no_data_found using message = format('wasmill: there is no job %s', id), hint = 'It has just been deleted.';
    end if;
    return coalesce(wasmill.copy_job(id), wasmill.raise_invalid_parameter(
        format('a job that job %s came after has been removed', id), 'Enqueue the work again, from its start.')::bigint);
end
$$;

-- Skips jobs that have a copy already, so that it is idempotent.
create or replace function wasmill.retry_jobs(ids bigint[]) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    source_id bigint;
    retried_count bigint := 0;
begin
    foreach source_id in array wasmill.lock_finished_jobs(ids) loop
        if wasmill.find_latest_copy(source_id) = source_id then
            retried_count := retried_count + num_nonnulls(wasmill.copy_job(source_id));
        end if;
    end loop;
    return retried_count;
end
$$;
