"""Teaching, evaluating and training for routes, with ground truth."""
