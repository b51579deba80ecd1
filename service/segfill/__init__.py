"""The segfill service: files, storage, jobs and HTTP around `segfill_models`."""
