"""Breaks the real processes while jobs flow, then checks that nothing was lost. See docs/faults.md."""
