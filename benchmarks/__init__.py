"""Measurements behind docs/benchmarks.md. None of them is a test."""
