"""A function imports it, so its top level runs in each job."""

import secrets

TOKEN: str = secrets.token_hex()
