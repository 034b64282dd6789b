-- Saves and loads a running job's steps and progress.

-- Element n of every array belongs to one entry. With a name it is a step, and without one it is
-- progress. Returns the indexes of the entries that were fenced, because their lease no longer holds the job.
create or replace function wasmill.write_journal(
    lease_ids bigint[], writer_ids bigint[], names text[], repetitions integer[], step_values text[],
    done_counts bigint[], total_counts bigint[]
) returns integer[]
language plpgsql security definer set search_path = pg_catalog, pg_temp
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off as $$
declare
    locked_lease_ids bigint[] := array(select id from wasmill.lease where id = any (lease_ids) order by id for no key update);
    fenced_indexes integer[];
begin
    fenced_indexes := wasmill.find_fenced_writers(locked_lease_ids, lease_ids, writer_ids);
    with entry as materialized (
        select * from unnest(writer_ids, names, repetitions, step_values, done_counts, total_counts) with ordinality
            as entry (job_id, name, repetition, value, done, total, n)
        where n <> all (fenced_indexes)
    ), inserted_steps as (
        insert into wasmill.step
        select job_id, clock_timestamp(), repetition, name, value from entry where name is not null
        on conflict do nothing
    )
    insert into wasmill.progress
    select distinct on (job_id) job_id, done, total from entry where name is null order by job_id, n desc
    on conflict (job_id) do update set done = excluded.done, total = excluded.total;
    return fenced_indexes;
end
$$;

create or replace function wasmill.load_step(job_id bigint, name text, repetition integer) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off as $$
#variable_conflict use_variable
begin
    return (select value from wasmill.step where (step.job_id, step.name, step.repetition) = (job_id, name, repetition));
end
$$;
