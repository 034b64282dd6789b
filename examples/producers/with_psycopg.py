"""Usage: python with_psycopg.py CUSTOMER CENTS"""

import os
import sys

import psycopg
from psycopg.types.json import Jsonb

customer, cents = sys.argv[1], int(sys.argv[2])
with psycopg.connect(os.environ["DATABASE_URL"]) as connection, connection.transaction():
    connection.execute("select wasmill.enqueue('hello', %s, tenant => %s)", [Jsonb({"name": customer}), customer])
    # If this fails, the job never runs.
    connection.execute("insert into orders (customer, cents) values (%s, %s)", [customer, cents])
