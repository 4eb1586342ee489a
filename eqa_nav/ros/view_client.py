"""Fetches stored views from `scene_memory`."""

from rclpy.node import Node

from eqa_nav.camera import Frame
from eqa_nav.mapping.scene import ViewProvider
from eqa_nav.ros.codec import decode_message
from eqa_nav.srv import GetView

_SERVICE_TIMEOUT_S = 30.0  # For discovery, and again for the response.


def create_view_client(node: Node) -> ViewProvider:
    """Return a blocking function that fetches a view by ID. Call it off the spinning thread."""
    client = node.create_client(GetView, "get_view")

    def fetch_view(view_id: int) -> Frame | None:
        is_ready = client.wait_for_service(_SERVICE_TIMEOUT_S)
        response = (
            client.call(GetView.Request(view=view_id), _SERVICE_TIMEOUT_S) if is_ready else None
        )
        return decode_message(Frame, response.frame) if response and response.found else None

    return fetch_view
