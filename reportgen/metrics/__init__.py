"""Metrics as functions of count tables and sums, each with its interval and its paired test."""
