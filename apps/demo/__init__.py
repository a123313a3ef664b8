"""A made-up fleet and workload for `rackconsole demo`. Its jobs run no commands; all else is real."""

ACTOR = "demo"
