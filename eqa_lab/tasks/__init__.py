"""Data, evaluation and training for household tasks."""
