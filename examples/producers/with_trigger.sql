-- The inserting role needs `wasmill grant ROLE enqueue`, unless the function is SECURITY DEFINER.
create function greet_customer() returns trigger language plpgsql as $$
begin
    perform wasmill.enqueue('hello', jsonb_build_object('name', new.customer), tenant => new.customer);
    return null;
end
$$;

create trigger greet_customer after insert on orders for each row execute function greet_customer();
