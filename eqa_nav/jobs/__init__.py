"""Jobs: their missions, the supervisor and the pipeline that runs them."""
