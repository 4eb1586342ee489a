"""What `./run` does when something is missing. It needs only Python 3.8 or later."""
