"""Size-limited reading of files that may be gzipped."""

import gzip
from pathlib import Path

from eqa_nav.errors import InputFileError


def read_decompressed_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`. `max_bytes` limits its decompressed size."""
    with path.open("rb") as file, gzip.open(file) as decompressed:
        content = (decompressed if file.peek(2)[:2] == b"\x1f\x8b" else file).read(max_bytes + 1)
    if len(content) > max_bytes:
        raise InputFileError(f"{path} contains more than {max_bytes >> 20} MiB, the size limit.")
    return content
