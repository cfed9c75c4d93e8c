"""Takes a finished report to where it is kept: an archive, a model card, MLflow."""
