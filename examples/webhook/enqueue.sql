-- At most five deliveries at a time to any one endpoint.
select wasmill.set_limit('limit_key', 'endpoint:*', concurrency => 5);

select wasmill.enqueue(
    'webhook',
    '{"url": "https://customer.example.com/hooks", "payload": {"type": "invoice.paid", "data": {"id": 7, "to": "Zoë"}}}',
    limit_key => 'endpoint:customer.example.com');
