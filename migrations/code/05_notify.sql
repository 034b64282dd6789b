-- Notifies hosts when a transaction that added jobs commits.

-- A commit that notifies holds a cluster-wide lock through its WAL flush. So at most two commits
-- notify at a time, and the others neither notify nor wait: a notified host keeps polling while
-- any transaction is still writing. The time bucket keeps a stalled notifier from suppressing the others.
create or replace function wasmill.notify_hosts() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    notify_mode text := coalesce(current_setting('wasmill.notifying', true), '');
    is_enabled boolean;
    time_bucket bigint;
begin
    if notify_mode = '' then
        is_enabled := nullif(current_setting('wasmill.notify', true), '');
        if not is_enabled then
            return null;
        end if;
        time_bucket := date_part('epoch', clock_timestamp()) * 10;
        if not pg_try_advisory_xact_lock(hashtextextended('wasmill queue ' || new.queue, time_bucket)) then
            return null;
        -- Read only now, so that the commits that do not notify do not pay for the query.
        elsif is_enabled is null and not (select notify from wasmill.installation) then
            notify_mode := set_config('wasmill.notifying', 'done', true);
        elsif pg_try_advisory_xact_lock(hashtextextended('wasmill first', time_bucket)) then
            notify_mode := set_config('wasmill.notifying', 'queues', true);
        else
            -- The first notifier has another queue, whose hosts may not serve this one.
            notify_mode := set_config('wasmill.notifying', 'done', true);
            if pg_try_advisory_xact_lock(hashtextextended('wasmill second', time_bucket)) then
                perform pg_notify('wasmill', 'any');
            end if;
        end if;
    end if;
    if notify_mode = 'queues' then
        -- Postgres deduplicates payloads within one transaction.
        perform pg_notify('wasmill', 'queue ' || new.queue);
    end if;
    return null;
end
$$;

-- Deferred, because a lock taken at enqueue time by a transaction that rolls back would suppress other notifications.
do $$
begin
    if not exists (select from pg_trigger where tgrelid = 'wasmill.queue_entry'::regclass and tgname = 'notify_hosts') then
        create constraint trigger notify_hosts after insert on wasmill.queue_entry
        deferrable initially deferred for each row when (new.marker_xid is not null)
        execute function wasmill.notify_hosts();
        create constraint trigger notify_hosts after insert on wasmill.admission_request
        deferrable initially deferred for each row when (new.queue is not null)
        execute function wasmill.notify_hosts();
    end if;
end
$$;
