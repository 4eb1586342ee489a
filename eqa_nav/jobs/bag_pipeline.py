"""The single-process pipeline for a recording. It has no stage that commands a base."""

from collections.abc import Callable

from eqa_nav.answering.answerer import Answerer
from eqa_nav.answering.evidence import JobResult
from eqa_nav.errors import SensorDataError
from eqa_nav.job import Job, JobPhase
from eqa_nav.jobs.question import get_detection_targets
from eqa_nav.language.parser import parse_question
from eqa_nav.mapping.local_mapper import LocalMapper
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.robot import Robot
from eqa_nav.sensors.bag import BagReader
from eqa_nav.sensors.synchronizer import FrameSynchronizer
from eqa_nav.sensors.transform_buffer import TransformBuffer
from eqa_nav.settings import MemoryParameters, Settings

END_OF_RECORDING = "the recording has ended"


def load_bag_into_memory(
    bag: BagReader,
    settings: Settings,
    memory: SceneMemory,
    depth_callback: Callable[[], object] = lambda: None,
) -> None:
    """Add all keyframes of `bag` to `memory`. Raise SensorDataError if no frame is usable.

    `depth_callback` is called once per depth message.
    """
    topic_config = bag.topic_config
    transform_buffer = TransformBuffer()
    local_mapper = LocalMapper(settings[Robot], settings[MemoryParameters].thorough)
    synchronizer = FrameSynchronizer(topic_config, transform_buffer)
    camera_fault = ""

    def process_captures(flush: bool) -> None:
        nonlocal camera_fault
        for capture in synchronizer.pop_captures(flush):
            percept = local_mapper.process_frame(
                capture.depth.subsample_for_mapping(), capture.base, capture.register_frame
            )
            camera_fault = percept.health.fault
            if percept.keyframe is not None:
                memory.add_keyframe(percept.keyframe)

    for topic, _, message in bag.read_camera_messages(transform_buffer):
        synchronizer.add_message(topic, message)
        if topic == topic_config.depth_topic:
            depth_callback()
        process_captures(flush=False)
    process_captures(flush=True)
    if memory.build_scene() is None:
        raise SensorDataError(
            f"The bag contains no usable frame. {camera_fault or synchronizer.fault}"
        )


def answer_from_memory(memory: SceneMemory, answerer: Answerer, text: str) -> JobResult:
    """Answer the question `text` from the current contents of `memory`."""
    question = parse_question(text)
    memory.set_detection_targets("", get_detection_targets(question))
    job = Job(0.0, "", JobPhase.ANSWERING, text, False, END_OF_RECORDING)
    return answerer.answer_question(job, question, memory.build_scene(), memory.get_view)
