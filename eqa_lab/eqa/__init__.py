"""Evaluation of embodied question answering."""
