"""Fakes of the external simulators, for machines where they are not installed."""
