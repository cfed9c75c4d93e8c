"""The Jinja templates, styles and fonts of a report."""
