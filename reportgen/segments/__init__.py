"""Finds where the model fails."""
