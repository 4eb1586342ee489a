"""One module per command, with a `run_command` function. Lazy imports keep --help fast."""
