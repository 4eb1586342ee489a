"""The name, value type and QoS of each topic between the nodes."""

from dataclasses import dataclass

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from eqa_nav.answering.evidence import JobResult
from eqa_nav.camera import CameraHealth
from eqa_nav.job import Job, JobAcknowledgement
from eqa_nav.language.question import ParsedQuestion
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Goal, VelocityCommand
from eqa_nav.perception.keyframes import Keyframe
from eqa_nav.safety.guard import GuardStatus
from eqa_nav.safety.heartbeat_monitor import Heartbeat


def make_reliable_qos(depth: int = 1, latched: bool = False) -> QoSProfile:
    """Return a reliable QoS with history `depth`. `latched` makes it transient-local."""
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


def make_sensor_qos(depth: int = 2) -> QoSProfile:
    """Return a best-effort QoS with history `depth`, which is compatible with any driver."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


LATCHED_QOS = make_reliable_qos(latched=True)


@dataclass(frozen=True, eq=False)
class Topic[Value]:
    """A topic whose messages encode one of the stage dataclasses."""

    name: str
    value_type: type[Value]
    qos: QoSProfile
    frame_parameter: str = ""  # the `TopicConfig` field that names the header's frame, if any


KEYFRAMES = Topic("keyframes", Keyframe, make_reliable_qos(16, latched=True))
LOCAL_COSTMAP = Topic("local_costmap", Costmap, make_reliable_qos(2, latched=True), "odom_frame")
CAMERA_HEALTH = Topic("camera_health", CameraHealth, make_reliable_qos(2, latched=True))
SCENE = Topic("scene", Scene, make_reliable_qos(2, latched=True), "map_frame")
COSTMAP = Topic("costmap", Costmap, LATCHED_QOS, "map_frame")
JOB = Topic("job", Job, make_reliable_qos(4), "map_frame")
PARSED_QUESTION = Topic("parsed_question", ParsedQuestion, LATCHED_QOS)
JOB_ACKNOWLEDGEMENT = Topic("brief", JobAcknowledgement, LATCHED_QOS)
GOAL = Topic("goal", Goal, make_reliable_qos(2), "map_frame")
VELOCITY_COMMAND = Topic("wanted_velocity", VelocityCommand, make_reliable_qos(), "odom_frame")
GUARD_STATUS = Topic("guard_status", GuardStatus, make_reliable_qos(4))
MISSION_RESULT = Topic("reply", JobResult, LATCHED_QOS)
JOB_RESULT = Topic("job_result", JobResult, LATCHED_QOS)  # from the supervisor, for every job
HEARTBEAT = Topic("heartbeat", Heartbeat, make_reliable_qos(32))
