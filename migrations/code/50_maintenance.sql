-- What the maintenance tasks share. Any host may run any task at any time. Each call processes one bounded
-- batch, skips locked rows, and returns its status. Tasks may wait for each other, never for an application.

create or replace function wasmill.get_batch_status(row_count bigint, batch_size integer) returns text
language sql immutable as $$
    select case when row_count = 0 then 'idle' when row_count < batch_size then 'done' else 'more' end
$$;

-- The tasks that have work, and the milliseconds until the next scheduled job or tick.
create or replace function wasmill.get_due_maintenance() returns json
language plpgsql as $$
declare
    checked_at timestamptz := clock_timestamp();
    next_run_at timestamptz := least(
        (select min(run_at) from wasmill.scheduled_job), (select min(check_at) from wasmill.cron_schedule));
begin
    return json_build_object(
        'next_promotion_ms', wasmill.get_milliseconds_until(next_run_at),
        'tasks', array_remove(array[
            case when exists (select from wasmill.lease where expires_at < checked_at) then 'rescue' end,
            case when exists (select from wasmill.cancel_request) or exists (select from wasmill.tenant_erasure)
                or exists (select from wasmill.retained_result where check_at <= checked_at) then 'cancel' end,
            case when exists (select from wasmill.installation where prune_at <= checked_at) then 'prune' end
        ], null));
end
$$;

-- Only its holder updates or deletes rows of `waiting_job`. An application's transaction never takes it.
create or replace function wasmill.lock_admission() returns void
language sql as $$
    select pg_advisory_xact_lock(hashtextextended('wasmill admit', 0))
$$;
