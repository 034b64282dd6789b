select wasmill.enqueue('csv_import', '{"file": "contacts.csv"}');
