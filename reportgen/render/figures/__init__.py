"""The figures that matplotlib draws, as inline SVG."""
