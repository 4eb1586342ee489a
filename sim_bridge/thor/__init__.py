"""The AI2-THOR backend."""
