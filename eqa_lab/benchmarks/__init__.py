"""Speed benchmarks of this project's code against baseline implementations."""
