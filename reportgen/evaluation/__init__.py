"""From a checked sample to its metrics, curves and verdict."""
