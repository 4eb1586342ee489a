"""The assignment of generated homes to dataset splits, by seed."""

from eqa_nav.errors import ParameterError

FIRST_SEED_BY_SPLIT = {"train": 2000, "validation": 1000, "test": 0}


def get_seed_split(seed: int) -> str:
    """Return the split of the home that `seed` generates."""
    if seed < 0:
        raise ParameterError(f"A home's seed must be 0 or more, not {seed}.")
    return next(split for split, first_seed in FIRST_SEED_BY_SPLIT.items() if seed >= first_seed)
