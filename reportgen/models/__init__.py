"""One adapter per library: what a model's output means, which columns it takes and how its files load."""
