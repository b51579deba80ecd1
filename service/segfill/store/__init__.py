"""The database, which is the only state that processes share. A module of queries per subject."""
