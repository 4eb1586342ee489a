"""From what was seen to an answer with its evidence."""
