"""Size-limited reading of JSON files that may be gzipped."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from eqa_nav.errors import InputFileError
from eqa_nav.storage.gzip_file import read_decompressed_bytes

MAX_JSON_BYTES = 32 * 2**20
JsonObject = Mapping[str, Any]


def read_json(path: Path, max_bytes: int = MAX_JSON_BYTES) -> Any:
    """Parse the file at `path`. `max_bytes` limits its decompressed size."""
    try:
        return json.loads(read_decompressed_bytes(path, max_bytes))
    except FileNotFoundError:
        raise InputFileError(f"There is no file at {path}.") from None
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise InputFileError(f"{path} cannot be read as JSON: {error}.") from error
