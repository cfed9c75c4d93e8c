"""Measures: metrics, their intervals and curves, all defined on count tables and sums."""
