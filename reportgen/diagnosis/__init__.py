"""Judges: the verdict, and the most likely cause of a failure."""
