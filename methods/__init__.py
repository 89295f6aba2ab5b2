"""Arrays to arrays. Reads no database, prints nothing, starts no pool."""
