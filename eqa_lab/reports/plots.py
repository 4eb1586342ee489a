"""A report's plots, as SVG."""

import io
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eqa_lab.evaluation.results import Record, is_successful_episode

_MAX_CAUSE_COUNT = 8
_MAX_LABEL_LENGTH = 28
_HISTOGRAM_BIN_COUNT = 12
_SUCCESS_COLOR = "#2b7bba"
_FAILURE_COLOR = "#d9603b"


def _create_axes(title: str) -> Axes:
    axes = Figure((3.4, 2.1), layout="constrained").subplots()
    axes.set_title(title, fontsize=10, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    return axes


def _render_svg(axes: Axes) -> bytes:
    buffer = io.BytesIO()
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def plot_failure_causes(causes: Counter[str]) -> bytes:
    """Return an SVG bar chart of failure `causes`, with the most frequent at the top."""
    names, counts = zip(*causes.most_common(_MAX_CAUSE_COUNT)[::-1], strict=True)
    axes = _create_axes("Failures by cause")
    axes.barh(range(len(names)), counts, 0.6, color=_FAILURE_COLOR)
    axes.set_yticks(
        range(len(names)), [name[:_MAX_LABEL_LENGTH] for name in names], parse_math=False
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _render_svg(axes)


def plot_histogram(records: Sequence[Record], key: str) -> bytes | None:
    """Return an SVG histogram of `key`, stacked by success; None if it is Boolean or constant."""
    valid_records = [
        record
        for record in records
        if type(record.get(key)) in (int, float) and math.isfinite(record[key])
    ]
    values = np.array([record[key] for record in valid_records])
    if len(set(values)) < 2:
        return None
    success_mask = np.array([is_successful_episode(record) for record in valid_records])
    axes = _create_axes(key)
    axes.hist(
        [values[success_mask], values[~success_mask]],
        _HISTOGRAM_BIN_COUNT,
        stacked=True,
        color=[_SUCCESS_COLOR, _FAILURE_COLOR],
        label=["succeeded", "failed"],
        rwidth=0.9,
    )
    axes.set_ylabel("episodes", fontsize=8)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=7, frameon=False)
    return _render_svg(axes)
