"""Seeded, furnished homes."""

from sim_bridge.homes.plan import describe_home
from sim_bridge.splits import get_seed_split

__all__ = ["describe_home", "get_seed_split"]
