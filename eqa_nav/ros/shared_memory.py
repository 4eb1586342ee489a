"""Disables Fast DDS's shared-memory transport for a process.

A frozen process can hold a shared-memory lock. Any publisher to that process then blocks too, which
would delay a stop command.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from eqa_nav.errors import InputFileError
from eqa_nav.ros.graph import PROFILE_VARIABLES

_TRANSPORTS_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"
_UDP_TRANSPORTS = {"DEFAULT": "UDPv4", "DEFAULTv6": "UDPv6"}


@contextmanager
def disable_shared_memory() -> Iterator[None]:
    """Disable shared memory if the process's first node is created in this block.

    Other network settings are unchanged.
    """
    transports = os.environ.get(_TRANSPORTS_VARIABLE) or "DEFAULT"
    overrides = {_TRANSPORTS_VARIABLE: _UDP_TRANSPORTS.get(transports, transports)}
    with tempfile.TemporaryDirectory(prefix="eqa_nav-") as directory:
        for name in PROFILE_VARIABLES:
            if (profile_path := Path(os.environ.get(name, ""))).is_file():
                overrides[name] = str(Path(directory, name))
                Path(overrides[name]).write_bytes(_remove_shared_memory_transports(profile_path))
        with patch.dict(os.environ, overrides):
            yield


def _remove_shared_memory_transports(profile_path: Path) -> bytes:
    try:
        root = ElementTree.parse(profile_path).getroot()
    except ElementTree.ParseError as error:
        raise InputFileError(
            f"The Fast DDS profile {profile_path} is not valid XML: {error}."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # Fast DDS does not accept namespace prefixes.
    shared_memory_ids = {
        transport.findtext("transport_id")
        for transport in root.iter("transport_descriptor")
        if transport.findtext("type") == "SHM"
    }
    for user_transports in root.iter("userTransports"):
        user_transports[:] = [
            transport_id
            for transport_id in user_transports
            if transport_id.text not in shared_memory_ids
        ] or list(user_transports)
    return ElementTree.tostring(root)
