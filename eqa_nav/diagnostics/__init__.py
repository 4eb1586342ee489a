"""Checks of a robot or a recording, as `eqa-nav doctor` reports them."""
