"""Turns whatever the user has into one checked sample."""
