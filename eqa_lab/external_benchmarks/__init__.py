"""Third-party benchmarks, read from their original files."""
