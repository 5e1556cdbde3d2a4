"""The PostgreSQL back end. `storage.py` is its front. psycopg is imported with the first connection."""
