-- The schedule in report.toml does this every Monday.
select wasmill.enqueue('report', jsonb_build_object('tick', now()));
