"""Reads JSON Lines: UTF-8, optionally gzipped, with any line ending and one object on each line."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eqa_nav.errors import EqaNavError, InputFileError
from eqa_nav.storage.gzip_file import read_decompressed_bytes


def read_jsonl[Row](
    path: Path,
    parse_row: Callable[[dict[str, Any], str], Row],
    max_bytes: int,
    *,
    allow_truncated_end: bool = False,
) -> list[Row]:
    """Return `parse_row(entry, source_location)` for each line of `path` that is not blank.

    `source_location` is "FILE, line N: ". An invalid line, or an EqaNavError from `parse_row`,
    raises an InputFileError with that prefix. `max_bytes` limits the decompressed size.
    `allow_truncated_end` drops an incomplete last line, which an interrupted writer leaves.
    """
    try:
        lines = read_decompressed_bytes(path, max_bytes).splitlines(keepends=True)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputFileError(f"Cannot read {path}: {cause}.") from None
    if (
        allow_truncated_end
        and lines
        and not lines[-1].rstrip(b" \t").endswith((b"}", b"\r", b"\n"))
    ):
        lines.pop()
    rows = []
    for line_number, line in enumerate(lines, 1):
        source_location = f"{path}, line {line_number}: "
        try:
            if (entry := _decode_line(line)) is not None:
                rows.append(parse_row(entry, source_location))
        except EqaNavError as error:
            raise InputFileError(f"{source_location}{error}") from None
    return rows


def normalize_keys(entry: dict[str, Any]) -> dict[str, Any]:
    """Return `entry` with its keys stripped and in lower case."""
    return {key.strip().lower(): value for key, value in entry.items()}


def _decode_line(line: bytes) -> dict[str, Any] | None:
    """Return the object on `line`, or None if `line` is blank."""
    try:
        if not (text := line.decode("utf-8-sig").strip()):
            return None
        entry = json.loads(text)
    except UnicodeError:
        raise InputFileError("this is not UTF-8 text. Save the file as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputFileError(
            f"invalid JSON ({getattr(error, 'msg', error)}). Put one object on each line."
        ) from None
    if not isinstance(entry, dict):
        raise InputFileError("this is not a JSON object. Put one object on each line.")
    return entry
