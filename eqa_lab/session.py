"""The Python interface to a simulated robot."""

from pathlib import Path
from typing import Self

from eqa_lab.episode_runner import Episode, EpisodeRunner, run_episode
from eqa_lab.progress import ProgressPrinter
from eqa_nav.answering.vlm import VisionModel
from eqa_nav.geometry import Pose2D
from eqa_nav.jobs.pipeline import JobPipeline
from eqa_nav.jobs.question import QuestionModels
from eqa_nav.mapping.memory import SceneMemory
from eqa_nav.navigation.script import Policy
from eqa_nav.perception.detector import Detector
from eqa_nav.perception.detector_factory import create_detector
from eqa_nav.robot import Robot
from eqa_nav.settings import DetectorParameters, MemoryParameters, Settings, SimParameters
from sim_bridge.simulator import Simulator
from sim_bridge.simulator_factory import parse_start_pose, start_simulator


class Session:
    """Answers questions in one process. With the `memory` parameter, use it in a `with` block."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        policy: Policy | str | None = None,
        detector: Detector | None = None,
        model: VisionModel | None = None,
        simulator: Simulator | None = None,
        **parameters: object,
    ) -> None:
        """Other keywords set parameters. Objects passed in replace the configured components."""
        if isinstance(policy, str):
            parameters["policy"] = policy
            policy = None
        self.settings = settings = (settings or Settings()).with_overrides(
            **{
                name: str(value) if isinstance(value, Path) else value
                for name, value in parameters.items()
            }
        )
        self._models = QuestionModels(settings, model, policy)
        self._models.validate_models()
        self.simulator = simulator or start_simulator(settings[SimParameters], settings[Robot])
        self._detector = detector or create_detector(settings[DetectorParameters])
        self.memory = SceneMemory(settings, self._detector)

    def ask(
        self,
        text: str,
        start: Pose2D | None = None,
        quiet: bool = True,
        run: EpisodeRunner = run_episode,
    ) -> Episode:
        """Answer the question `text`, starting at `start` (scene frame; None: the default pose).

        Unless `quiet`, progress is printed to standard error. `run` replaces `run_episode`.
        """
        settings = self.settings
        robot = self.settings[Robot]
        mission = self._models.create_mission(text)
        self.simulator.reset_robot(start or parse_start_pose(settings[SimParameters].start))
        if settings[MemoryParameters].memory:
            self.memory.reset_localization()
        else:
            self.memory = SceneMemory(settings, self._detector)
        episode = run(
            self.simulator,
            JobPipeline(settings, self.memory),
            robot,
            mission,
            *([] if quiet else [ProgressPrinter()]),
        )
        self.memory.save_map()
        return episode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.close()
