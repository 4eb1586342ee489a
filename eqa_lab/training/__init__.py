"""Training the weights that ship."""
