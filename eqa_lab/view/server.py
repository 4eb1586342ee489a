"""A viser server that only its own page, on this machine, can reach.

viser has no option for this, so it is pinned to one minor version, and tests cover each part.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from unittest.mock import patch

import rich
import viser
import websockets.asyncio.server as sockets
from viser._messages import ShareUrlRequest
from websockets.http11 import Request, Response

from eqa_nav.errors import DependencyError

# Any port, since an SSH tunnel may change it. Another name is another site's, pointed at us.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_POLICY = "frame-ancestors 'none'; connect-src 'self' data: blob:"


def _from_own_page(request: Request) -> bool:
    hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
    if len(hosts) != 1 or not _LOCAL_HOST.fullmatch(hosts[0]):
        return False
    # A browser names the page behind every socket, but not behind an address that was typed.
    return origins == [f"http://{hosts[0]}"] or not (origins or "Upgrade" in request.headers)


def _amend(response: Response) -> None:
    response.headers["Content-Security-Policy"] = _POLICY
    if response.headers.get("Content-Type", "").startswith("text/html"):
        response.body += files(__package__).joinpath("typed_first.html").read_bytes()
        del response.headers["Content-Length"]
        response.headers["Content-Length"] = str(len(response.body))


@contextmanager
def open_local_server(port: int) -> Iterator[viser.ViserServer]:
    """Serve on 127.0.0.1, at that port or the next free one."""
    serve = sockets.serve

    def guarded(*given: Any, process_request: Any, **options: Any) -> sockets.serve:
        def check(connection: sockets.ServerConnection, request: Request) -> Response | None:
            if not _from_own_page(request):
                return connection.respond(HTTPStatus.FORBIDDEN, "Open this page at 127.0.0.1.\n")
            with suppress(KeyError):
                del request.headers["Accept-Encoding"]  # The page has to be added to.
            if response := process_request(connection, request):
                _amend(response)
            return response

        return serve(*given, process_request=check, **options)

    rich.get_console().quiet = True  # viser's banners would go to standard output.
    with patch.object(sockets, "serve", side_effect=guarded) as started:
        server = viser.ViserServer("127.0.0.1", port, "eqa_nav", verbose=False)
    try:
        if not started.called:
            raise DependencyError(
                f"viser {viser.__version__} cannot be made private. Install viser 1.1."
            )
        server._websock_server.unregister_handler(ShareUrlRequest)  # It opens a public tunnel.
        server.gui.configure_theme(
            control_width="large",
            dark_mode=True,
            show_logo=False,
            show_share_button=False,
        )
        server.gui.main_panel.dock_right()
        yield server
    finally:
        server.stop()
