"""What a report knows, as frozen records that map one to one onto its JSON."""
