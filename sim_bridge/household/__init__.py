"""Stateful objects, the eight interactions, and scenes that contain such objects."""
