"""Renders one evaluation as a self-contained HTML file without scripts."""

import base64
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from eqa_lab.evaluation.results import Record, RunResults, get_episode_title, is_successful_episode
from eqa_lab.reports.plots import plot_failure_causes, plot_histogram

_MAX_IMAGE_BYTES = 60_000_000  # Later images are omitted, so that the page still opens.
_MIME_TYPES = {".jpg": "image/jpeg", ".png": "image/png"}
_MAX_PLOTS = 8


def _encode_data_url(mime_type: str, content: bytes) -> str:
    return f"data:{mime_type};base64,{base64.b64encode(content).decode()}"


def _format_value(value: Any) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}" if math.isfinite(value) else "none"
        case list() | tuple():
            return f"[{', '.join(map(_format_value, value))}]"
        case dict():
            return ", ".join(f"{key}: {_format_value(element)}" for key, element in value.items())
    return str(value)


def _format_cells(row: Mapping[str, Any]) -> dict[str, str]:
    """Format a summary's scalar values, each with its interval if it has one."""
    intervals = row.get("intervals", {})
    return {
        key: f"{_format_value(value)}\n{_format_value(intervals[key])}"
        if key in intervals
        else _format_value(value)
        for key, value in row.items()
        if not isinstance(value, dict) and key not in ("folder", "report")
    }


def _build_tables(summaries: Sequence[Mapping[str, Any]]) -> Iterator[list[dict[str, str]]]:
    """Yield the summaries as one table, then each breakdown inside them as another."""
    yield [_format_cells(summary) for summary in summaries]
    for summary in summaries:
        for key, breakdown in summary.items():
            if (
                isinstance(breakdown, dict)
                and breakdown
                and all(type(group) is dict for group in breakdown.values())
            ):
                yield [{key: name} | _format_cells(group) for name, group in breakdown.items()]


def _get_failure_cause(record: Record) -> str:
    return str(record.get("cause") or "no cause recorded")


def _build_sections(results: RunResults, causes: Counter[str]) -> Iterator[dict[str, Any]]:
    """Yield a section for each failure cause, most frequent first, then one for the successes."""
    image_paths: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(results.directory.iterdir(), key=lambda path: path.stem):
        if path.suffix in _MIME_TYPES:
            image_paths[path.stem.partition("-")[0]].append(path)
    remaining_bytes = _MAX_IMAGE_BYTES
    for cause in (*(name for name, _ in causes.most_common()), None):
        episodes = []
        for index, record in results.records.items():
            if cause != (None if is_successful_episode(record) else _get_failure_cause(record)):
                continue
            paths = image_paths[f"{index:04d}"]
            remaining_bytes -= sum(path.stat().st_size for path in paths)
            embedded_images = {
                path.name: _encode_data_url(_MIME_TYPES[path.suffix], path.read_bytes())
                for path in paths
                if remaining_bytes > 0
            }
            hidden_keys = ("index", "question", "title", "cause")
            episodes.append(
                {
                    "index": index,
                    "heading": get_episode_title(record),
                    "fields": {
                        key: _format_value(value)
                        for key, value in record.items()
                        if key not in hidden_keys
                    },
                    "images": embedded_images,
                    "omitted_files": [
                        path.name for path in paths if path.name not in embedded_images
                    ],
                }
            )
        if episodes:
            yield {"cause": cause, "episodes": episodes}


def render_report_page(results: RunResults, summaries: Sequence[Mapping[str, Any]]) -> str:
    """Return the HTML for `summaries`, the plots and the episodes. All values are escaped."""
    records = list(results.records.values())
    causes = Counter(
        _get_failure_cause(record) for record in records if not is_successful_episode(record)
    )
    plots = {"causes": plot_failure_causes(causes)} if causes else {}
    for key in results.metric_keys:
        if len(plots) < _MAX_PLOTS and (plot := plot_histogram(records, key)):
            plots[key] = plot
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        name=results.name,
        metadata={
            key: _format_value(value) for key, value in results.metadata.items() if key != "format"
        },
        tables=[
            (list(dict.fromkeys(key for row in rows for key in row)), rows)
            for rows in _build_tables(summaries)
        ],
        plots={key: _encode_data_url("image/svg+xml", plot) for key, plot in plots.items()},
        sections=list(_build_sections(results, causes)),
    )
