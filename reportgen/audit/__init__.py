"""Tries to break the score before it is trusted: leaks across the split, and columns that give the answer."""
