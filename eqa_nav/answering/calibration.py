"""Turns raw confidence into the share of such answers that are right.

`eqa-nav train confidence` fits the table on recorded explorations of validation homes.
"""

from importlib.resources import files

import yaml
from scipy.special import expit, logit

_TABLE = yaml.safe_load(files(__package__).joinpath("calibration.yaml").read_text("utf-8"))
_UNCHECKED = 0.75  # the most for a kind of answer that has no calibration
_WEAK = 0.15  # A raw confidence this low is often right in a render, but not in a real home.


def compute_log_odds(raw: float) -> float:
    """Return the log odds that the table's slopes multiply."""
    return float(logit(min(max(raw, 0.01), 0.99)))


def calibrated(basis: str, raw: float) -> float:
    """Apply a kind's slope and offset."""
    if basis not in _TABLE:
        return min(raw, _UNCHECKED)
    slope, offset = _TABLE[basis]
    return min(
        float(expit(slope * compute_log_odds(raw) + offset)), _UNCHECKED if raw < _WEAK else 1.0
    )
