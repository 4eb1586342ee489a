"""HTML reports and comparison tables of evaluations."""
