create table contacts (email text not null check (email like '%@%'), full_name text, age integer check (age >= 0));

create role importer login password 'change me';
grant insert on contacts to importer;
