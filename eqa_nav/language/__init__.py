"""Reading questions, and what words say about homes."""
