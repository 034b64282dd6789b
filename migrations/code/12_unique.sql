-- Unique keys, debouncing and throttling.

-- Null while the job is unfinished. A deleted job counts as cancelled, unless its result is retained.
create or replace function wasmill.get_final_state(target_job_id bigint) returns table (state text)
language sql stable as $$
    select case
        when exists (select from wasmill.job where id = target_job_id offset 0)
            then (select final_state from wasmill.attempt where job_id = target_job_id order by attempt desc limit 1)
        else coalesce((select final_state from wasmill.retained_result where job_id = target_job_id), 'cancelled')
    end
$$;

-- Whether the job is unfinished and has no cancel request.
create or replace function wasmill.is_job_active(target_job_id bigint) returns boolean
language plpgsql as $$
begin
    if (select state is not null from wasmill.get_final_state(target_job_id))
        or exists (select from wasmill.cancel_request where job_id = target_job_id)
    then
        return false;
    elsif wasmill.has_fixed_snapshot() then
        perform wasmill.assert_snapshot_current(array[target_job_id], includes_claims => false);
    end if;
    return true;
end
$$;

-- Gives the key to `new_job`, which is not stored yet, unless an earlier job keeps it. Returns the
-- id of the job that holds it.
create or replace function wasmill.acquire_unique_key(new_job wasmill.job, debounce interval, throttle interval)
returns bigint language plpgsql as $$
declare
    holder wasmill.unique_holder;
    keeps_key boolean;
begin
    loop
        insert into wasmill.unique_holder
        values (new_job.tenant, new_job.kind, new_job.unique_key, new_job.id, new_job.created_at + throttle)
        on conflict do nothing;
        if found then
            return new_job.id;
        end if;
        select * into holder from wasmill.unique_holder
        where (tenant, kind, key) = (new_job.tenant, new_job.kind, new_job.unique_key) for update;
        -- Otherwise it has just been pruned.
        exit when found;
    end loop;

    if throttle is not null then
        keeps_key := holder.throttled_until > clock_timestamp();
    elsif debounce is not null then
        -- Once a job may have read its args, or is being cancelled, the latest args need a job of their own.
        perform from wasmill.job
        where id = holder.job_id and exists (select from wasmill.scheduled_job where job_id = holder.job_id)
        for no key update skip locked;
        keeps_key := found and wasmill.is_job_active(holder.job_id);
        update wasmill.scheduled_job set run_at = clock_timestamp() + debounce
        where job_id = holder.job_id and keeps_key
            and not exists (select from wasmill.attempt where job_id = holder.job_id)
        returning run_at into new_job.run_at;
        keeps_key := found;
        update wasmill.job set args = new_job.args, meta = new_job.meta, run_at = new_job.run_at
        where id = holder.job_id and keeps_key;
    else
        keeps_key := wasmill.is_job_active(holder.job_id);
    end if;
    if keeps_key then
        return holder.job_id;
    end if;
    update wasmill.unique_holder set job_id = new_job.id, throttled_until = coalesce(clock_timestamp() + throttle, throttled_until)
    where (tenant, kind, key) = (new_job.tenant, new_job.kind, new_job.unique_key);
    return new_job.id;
end
$$;
