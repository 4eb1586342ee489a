"""ProcTHOR houses for the built-in simulator."""
