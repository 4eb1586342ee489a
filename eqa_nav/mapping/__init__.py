"""Grids, objects and rooms."""
