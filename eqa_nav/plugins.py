"""Imports user-defined callables by name."""

import pkgutil
from collections.abc import Callable
from typing import Any

from eqa_nav.errors import PluginError


def load_plugin(plugin_type: str, import_path: str, signature: str) -> Callable[..., Any]:
    """Import the callable at `import_path` (MODULE:NAME), or raise PluginError.

    `plugin_type` and `signature` describe the expected callable in error messages.
    """
    try:
        plugin = pkgutil.resolve_name(import_path)
    except (ImportError, AttributeError, ValueError) as error:
        raise PluginError(
            f"The {plugin_type} {import_path!r} cannot be imported: {error}."
        ) from None
    if not callable(plugin):
        raise PluginError(
            f"The {plugin_type} {import_path!r} must be a callable that takes {signature}."
        )
    return plugin
