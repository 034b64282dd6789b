create table purchases (product text not null, cents integer not null, placed_at timestamptz not null);
insert into purchases values
    ('Nuts & bolts', 1250, now() - interval '1 day'),
    ('Nuts & bolts', 1000, now() - interval '2 days'),
    ('Glue', 300, now() - interval '3 days'),
    ('Glue', 9900, now() - interval '30 days');

create role reporter login password 'change me';
grant select on purchases to reporter;
