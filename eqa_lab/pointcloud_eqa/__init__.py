"""Data, training and tables for the point-cloud paper (Wijmans et al., 2019)."""
