"""Aligns the user's rows, reads their labels and scores, and checks them into one `Sample`."""
