"""Goal selection, path planning and path following."""
