"""Reduces test sets that outgrow memory, on DuckDB or Spark, to the tables that the metrics are defined
on."""
