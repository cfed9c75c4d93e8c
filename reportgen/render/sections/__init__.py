"""One module per section of the report, each turning results into what its template shows."""
