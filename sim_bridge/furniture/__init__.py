"""Furniture models from the `sweethome3d-furniture` package, converted once into a cache."""
