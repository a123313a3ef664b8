"""Commands that talk to a running console over HTTP."""
