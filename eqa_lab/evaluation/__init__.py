"""Infrastructure that every evaluation shares."""
