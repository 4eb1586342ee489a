"""The point-cloud paper's models."""
