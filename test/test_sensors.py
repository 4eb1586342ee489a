import struct
from types import SimpleNamespace as Message

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.box_scenes import create_room_simulator

from eqa_nav.camera import Intrinsics
from eqa_nav.errors import SensorDataError
from eqa_nav.geometry import Pose2D
from eqa_nav.robot import Robot
from eqa_nav.sensors.images import decode_color, decode_depth
from eqa_nav.sensors.lidar import compute_lidar_hits
from eqa_nav.sensors.rectification import CameraCalibration, rotate_image, rotate_upright
from eqa_nav.sensors.synchronizer import MAX_QUEUED_IMAGES, FrameSynchronizer
from eqa_nav.sensors.transform_buffer import TransformBuffer, TransformLookupError
from eqa_nav.settings import TopicConfig

RGB = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
DEPTH_MM = np.random.default_rng(0).integers(300, 9000, size=(6, 8)).astype(np.uint16)
DEPTH_MM[0, :3] = 0
DEPTH_M = np.where(DEPTH_MM, DEPTH_MM / 1000, np.nan)


def make_header(stamp=0.0, frame="camera"):
    return Message(stamp=Message(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)), frame_id=frame)


def make_image(pixels, encoding, padding_bytes=0, big_endian=False, stamp=0.0):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(
        len(pixels), -1
    )
    rows = np.pad(
        np.ascontiguousarray(rows).view(np.uint8), ((0, 0), (0, padding_bytes)), constant_values=9
    )
    height, width = pixels.shape[:2]
    return Message(
        header=make_header(stamp),
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=big_endian,
        step=rows.shape[1],
        data=rows.tobytes(),
    )


def make_camera_info(k=(5, 0, 3.5, 0, 5, 2.5, 0, 0, 1), p=(0,) * 12, d=(), size=(8, 6)):
    return Message(width=size[0], height=size[1], k=k, p=p, d=d, distortion_model="plumb_bob")


def make_tf_message(stamp, parent, child, x=0.0, rotation=(0, 0, 0, 1), z=0.0):
    transform = Message(
        translation=Message(x=x, y=0.0, z=z),
        rotation=Message(**dict(zip("xyzw", rotation, strict=True))),
    )
    return Message(
        transforms=[
            Message(header=make_header(stamp, parent), child_frame_id=child, transform=transform)
        ]
    )


@pytest.mark.parametrize("padding_bytes", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "order"),
    [("rgb8", [0, 1, 2]), ("bgr8", [2, 1, 0]), ("rgba8", [0, 1, 2, 0]), ("bgra8", [2, 1, 0, 0])],
)
def test_decode_color_supports_common_encodings(encoding, order, padding_bytes):
    assert np.array_equal(decode_color(make_image(RGB[..., order], encoding, padding_bytes)), RGB)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("padding_bytes", [0, 3])
def test_decode_depth_supports_padding_and_both_byte_orders(padding_bytes, big_endian):
    floats = DEPTH_M.astype(np.float32)
    floats[0, :2] = np.inf, -np.inf
    for message in (
        make_image(DEPTH_MM, "16UC1", padding_bytes, big_endian),
        make_image(floats, "32FC1", padding_bytes, big_endian),
    ):
        assert np.allclose(decode_depth(message), DEPTH_M, equal_nan=True)


def encode_rvl(depth):
    """Encode `depth` with a simple reference implementation of RVL."""
    numbers = []
    previous = 0
    values = depth.ravel().tolist()
    while values:
        zero_count = next((i for i, v in enumerate(values) if v), len(values))
        run_length = next(
            (i for i, v in enumerate(values[zero_count:]) if not v), len(values) - zero_count
        )
        numbers += [zero_count, run_length]
        for value in values[zero_count : zero_count + run_length]:
            delta = value - previous
            previous = value
            numbers.append(2 * delta if delta >= 0 else -2 * delta - 1)
        values = values[zero_count + run_length :]
    digits = ""
    for number in numbers:
        octal = f"{number:o}"[::-1]
        digits += "".join(f"{int(d) + 8:x}" for d in octal[:-1]) + octal[-1]
    words = [int(digits[i : i + 8].ljust(8, "0"), 16) for i in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *depth.shape[::-1], *words)


def test_decode_depth_preserves_16_bits_when_compressed():
    def decode_compressed(name, payload, a=0.0, b=0.0):
        return decode_depth(
            Message(format=name, data=struct.pack("<iff", 0, a, b) + bytes(payload))
        )

    png = cv2.imencode(".png", DEPTH_MM)[1]
    assert np.allclose(
        decode_compressed("16UC1; compressedDepth png", png), DEPTH_M, equal_nan=True
    )
    assert np.allclose(
        decode_compressed("16UC1; compressedDepth rvl", encode_rvl(DEPTH_MM)),
        DEPTH_M,
        equal_nan=True,
    )
    inverse = cv2.imencode(".png", np.nan_to_num(10100 / DEPTH_M - 1009).astype(np.uint16))[1]
    assert np.allclose(
        decode_compressed("32FC1; compressedDepth", inverse, 10100, -1009),
        DEPTH_M,
        atol=0.01,
        equal_nan=True,
    )
    with pytest.raises(SensorDataError, match="damaged"):
        decode_compressed("16UC1; compressedDepth rvl", encode_rvl(DEPTH_MM)[:-9])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (make_image(RGB, "bayer_rggb8"), "encoded as"),
        (Message(**vars(make_image(DEPTH_MM, "16UC1")) | {"data": b"short"}), "bytes long"),
        (Message(**vars(make_image(DEPTH_MM, "16UC1")) | {"width": 100_000}), "4096"),
        (Message(format="jpeg", data=b"x" * 50), "compressedDepth"),
    ],
)
def test_decode_depth_rejects_invalid_message(message, cause):
    with pytest.raises(SensorDataError, match=cause):
        decode_depth(message)


def test_calibration_uses_whichever_of_k_and_p_is_valid():
    expected = Intrinsics(8, 6, 5, 5, 3.5, 2.5)
    p = (5, 0, 3.5, 0, 0, 5, 2.5, 0, 0, 0, 1, 0)
    for message in (
        make_camera_info(),
        make_camera_info(k=(0,) * 9, p=p),
        make_camera_info(k=(np.nan,) * 9, p=p),
    ):
        for rectified in (False, True):
            assert CameraCalibration.from_info(message, "info", rectified).intrinsics == expected
    with pytest.raises(SensorDataError, match="no valid intrinsics"):
        CameraCalibration.from_info(make_camera_info(k=(np.nan,) * 9), "info", False)


def test_calibration_removes_distortion():
    matrix = np.array([[200.0, 0, 160], [0, 200, 120], [0, 0, 1]])
    distortion = np.array([-0.3, 0.1, 0, 0, 0])
    u, v = np.rint(
        cv2.projectPoints(
            np.array([[0.6, 0.4, 1.0]]), np.zeros(3), np.zeros(3), matrix, distortion
        )[0][0, 0]
    ).astype(int)
    depth = np.ones((240, 320), np.float32)
    depth[v - 1 : v + 2, u - 1 : u + 2] = 2
    undistorted, _ = CameraCalibration.from_info(
        make_camera_info(matrix.ravel(), d=distortion, size=(320, 240)), "info", False
    ).undistort_image(depth)
    assert np.argwhere(undistorted == 2).mean(axis=0) == pytest.approx([200, 280], abs=1)


@given(st.integers(0, 3))
def test_rotate_upright_inverts_camera_roll(quarter_turns):
    frame = create_room_simulator().observe()
    color, intrinsics, pose = rotate_upright(
        *rotate_image(frame.color, frame.intrinsics, frame.odom_from_camera, quarter_turns)
    )
    assert np.array_equal(color, frame.color)
    assert intrinsics == frame.intrinsics
    assert np.allclose(pose.matrix, frame.odom_from_camera.matrix)


def test_transform_buffer_interpolates_and_reports_clock_skew():
    transform_buffer = TransformBuffer()
    transform_buffer.add_message(make_tf_message(0, "base", "camera", x=0.1), static=True)
    transform_buffer.add_message(make_tf_message(10, "odom", "base"), static=False)
    transform_buffer.add_message(
        make_tf_message(11, "/odom", "base", 1.0, Rotation.from_euler("z", 0.2).as_quat()),
        static=False,
    )
    pose = transform_buffer.lookup_transform("odom", "camera", 10.5).project_to_floor()
    assert (pose.x, pose.y, pose.yaw) == pytest.approx((0.5995, 0.01, 0.1), abs=1e-3)
    with pytest.raises(TransformLookupError, match=r"3\.00 s after.*clocks"):
        transform_buffer.lookup_transform("odom", "camera", 14)
    with pytest.raises(TransformLookupError, match="links 'camera' to 'map'"):
        transform_buffer.lookup_transform("map", "camera", 10)
    transform_buffer.add_message(make_tf_message(13, "odom", "base", 1.2), static=False)
    with pytest.raises(TransformLookupError, match="gap"):
        transform_buffer.lookup_transform("odom", "camera", 12)


@pytest.fixture
def message_feeder():
    topic_config = TopicConfig()
    transform_buffer = TransformBuffer()
    synchronizer = FrameSynchronizer(topic_config, transform_buffer)
    transform_buffer.add_message(
        make_tf_message(
            0, "base_link", "camera", rotation=Robot().base_from_camera.rotation.as_quat(), z=1.0
        ),
        static=True,
    )
    for topic in (topic_config.color_info, topic_config.depth_info):
        synchronizer.add_message(topic, make_camera_info())

    def feed_messages(depth=None, color=None, tf=None):
        if depth is not None:
            synchronizer.add_message(
                topic_config.depth_topic, make_image(DEPTH_MM, "16UC1", stamp=depth)
            )
        if color is not None:
            synchronizer.add_message(topic_config.color_topic, make_image(RGB, "rgb8", stamp=color))
        if tf is not None:
            transform_buffer.add_message(
                make_tf_message(tf, "odom", "base_link", x=tf), static=False
            )
        return [round(capture.base.x, 3) for capture in synchronizer.pop_captures()]

    feed_messages.synchronizer = synchronizer
    return feed_messages


def test_synchronizer_waits_for_late_transforms_and_color(message_feeder):
    assert message_feeder(tf=9.9, depth=10.0, color=9.94) == []
    assert message_feeder(color=10.04) == []
    assert message_feeder(tf=10.1) == [10.0]


def test_synchronizer_resets_when_bag_loops(message_feeder):
    assert message_feeder(tf=50, depth=50, color=50) == [50]
    assert message_feeder(tf=3, depth=3, color=3) == [3]


def test_synchronizer_reports_missing_stream_and_bounds_queue(message_feeder):
    for tick in range(500):
        assert message_feeder(tf=tick / 1000, depth=tick / 1000) == []
    synchronizer: FrameSynchronizer = message_feeder.synchronizer
    assert "No color on camera/color/image_raw" in synchronizer.fault
    assert len(message_feeder(color=0.499)) <= MAX_QUEUED_IMAGES


def test_lidar_hits_exclude_robot_and_stale_scans():
    transform_buffer = TransformBuffer()
    transform_buffer.add_message(make_tf_message(5, "odom", "laser", x=1.0), static=True)
    scan = Message(
        header=make_header(5, "laser"),
        ranges=[2, 0.12, np.inf, 1],
        range_min=0.1,
        range_max=9,
        angle_min=0,
        angle_increment=np.pi / 2,
    )
    assert np.allclose(
        compute_lidar_hits([scan], transform_buffer, "odom", Pose2D(1), 0.18, 5.1),
        [[3, 0], [1, -1]],
    )
    assert compute_lidar_hits([scan], transform_buffer, "odom", Pose2D(1), 0.18, 9.0) is None
