-- Sets limits, and finds the rules that apply to a job. docs/flow-control.md describes them.
--
-- A resource key names one thing that jobs compete for: 'SCOPE:NAME' for a limit, or 'order:TENANT_AND_KEY' for an
-- order key. A rule's target is a resource key, or a prefix followed by *.

-- A new limit scope goes into the next two functions, and nowhere else.
create or replace function wasmill.list_limit_scopes() returns text[]
language sql immutable as $$
    select array['kind', 'tenant', 'limit_key']
$$;

-- The resource keys that may limit a job, narrowest first. An absent value gives a null.
create or replace function wasmill.list_resource_keys(queue text, kind text, tenant text, limit_key text) returns text[]
language sql immutable as $$
    select array['limit_key:' || limit_key, 'tenant:' || nullif(tenant, ''), 'kind:' || kind]
$$;

-- The longest pattern that matches. If the nearest prefix in index order does not match, no matching
-- prefix is longer than what the two share. So it takes a few index probes, however many patterns there are.
create or replace function wasmill.find_pattern(resource_key text) returns text
language plpgsql stable as $$
declare
    scope constant text := split_part(resource_key, ':', 1);
    prefix text;
begin
    loop
        prefix := (
            select left(target, -1) from wasmill.limit_rule
            where target like '%*' and left(target, -1) between scope and resource_key order by left(target, -1) desc limit 1);
        exit when starts_with(resource_key, prefix) is not false;
        while not starts_with(resource_key, prefix) loop
            prefix := left(prefix, -1);
        end loop;
        resource_key := prefix;
    end loop;
    return prefix || '*';
end
$$;

-- The rule for exactly this resource key, or else the longest pattern that it matches.
create or replace function wasmill.find_rule(resource_key text) returns setof wasmill.limit_rule
language sql stable as $$
    (select * from wasmill.limit_rule where target = resource_key)
    union all
    (select * from wasmill.limit_rule
        where exists (select from wasmill.limit_rule where target like '%*')
            and target = (select wasmill.find_pattern(resource_key)))
    limit 1
$$;

create or replace function wasmill.get_rule_target(scope text, name text) returns text
language plpgsql as $$
begin
    if scope is null or scope <> all (wasmill.list_limit_scopes()) then
        perform wasmill.raise_invalid_parameter(
            format('a limit cannot apply to %s', coalesce(to_json(scope)::text, 'null')),
            format('Pass one of these as the scope: %s.', array_to_string(wasmill.list_limit_scopes(), ', ')));
    end if;
    return scope || ':' || wasmill.validate_name('name', coalesce(name, ''), 256);
end
$$;

-- A changed rule may unblock jobs. A host lists their resource keys after the commit, since more jobs
-- may be blocked after this transaction's snapshot.
create or replace function wasmill.request_rule_admission(target text) returns void
language sql as $$
    insert into wasmill.admission_request (due_at, resource_key) values (now(), 'rule:' || target)
$$;

-- Turns each 'rule:TARGET' request into one request for each matching resource key that has waiting jobs.
create or replace function wasmill.expand_rule_requests(rule_requests text[]) returns void
language plpgsql as $$
begin
    insert into wasmill.admission_request (due_at, resource_key)
    with recursive matching (resource_key, prefix) as (
        select (select min(resource_key) from wasmill.waiting_job where resource_key >= prefix), prefix
        from unnest(rule_requests) as request, left(substr(request, 6), -1) as prefix where request like '%*'
        union all
        select (select min(resource_key) from wasmill.waiting_job where resource_key > matching.resource_key), prefix
        from matching where starts_with(resource_key, prefix)
    )
    select now(), resource_key from matching where starts_with(resource_key, prefix)
    union
    select now(), substr(request, 6) from unnest(rule_requests) as request where request not like '%*';
end
$$;

create or replace function wasmill.set_limit(
    scope text, name text, concurrency integer default null, rate integer default null,
    per interval default '1 second', burst integer default null
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    rule wasmill.limit_rule := row(
        wasmill.get_rule_target(scope, name),
        wasmill.validate_positive('concurrency', concurrency),
        wasmill.validate_positive('rate', rate),
        wasmill.validate_interval('per', coalesce(per, '1 second'), '1 millisecond'),
        wasmill.validate_positive('burst', burst),
        concurrency is null);
begin
    if concurrency is null and rate is null then
        perform wasmill.raise_invalid_parameter('the limit has no concurrency and no rate', 'Pass one or both, or call remove_limit.');
    elsif rate is null and burst is not null then
        perform wasmill.raise_invalid_parameter('burst is given without a rate', 'Pass a rate too.');
    elsif rate is null then
        rule.per := null;
    else
        -- The starts of 100 ms, which a high rate needs to cover the time between claims.
        rule.burst := coalesce(burst, least(rate, ceil(rate * 0.1 / extract(epoch from rule.per))));
    end if;
    insert into wasmill.limit_rule select (rule).*
    on conflict (target) do update
    set concurrency = rule.concurrency, rate = rule.rate, per = rule.per, burst = rule.burst, counted = rule.counted;
    perform wasmill.request_rule_admission(rule.target);
end
$$;

create or replace function wasmill.remove_limit(scope text, name text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    perform wasmill.request_rule_admission(wasmill.get_rule_target(scope, name));
    delete from wasmill.limit_rule where target = wasmill.get_rule_target(scope, name);
    return found;
end
$$;
