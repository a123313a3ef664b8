"""Speed at 278 racks on PostgreSQL and Redis. Run as `python -m benchmarks.production [PART...]`."""
