"""Command-line options. These modules avoid heavy imports, so that --help is fast."""
