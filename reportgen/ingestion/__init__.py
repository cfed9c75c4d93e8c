"""From whatever the user passed to a checked test set. `stages.py` shows the whole of it."""
