# The simulator's own robot: every parameter at its default.
