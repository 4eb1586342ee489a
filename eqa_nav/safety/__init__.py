"""The safety checks that stop the base."""
