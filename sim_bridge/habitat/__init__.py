"""The Habitat backend."""
