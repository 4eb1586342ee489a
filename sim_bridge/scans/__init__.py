"""Loads modeled or scanned mesh files for the built-in simulator."""
