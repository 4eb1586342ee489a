"""Teach-and-repeat navigation: route storage, localization and planning."""
