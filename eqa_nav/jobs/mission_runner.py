"""Runs the script of any mission, and converts its steps into goals for the controller."""

from eqa_nav.geometry import Pose2D
from eqa_nav.job import Job, JobPhase
from eqa_nav.jobs.mission import Mission
from eqa_nav.mapping.scene import Scene
from eqa_nav.motion import Goal, Intent, Outcome, VelocityCommand
from eqa_nav.navigation.script import Script, Situation, Step, look_around
from eqa_nav.robot import MAX_BLIND_RADIUS_M


class MissionRunner:
    """The one place where missions run, in the graph and in one process.

    A check that every job needs belongs in `_run_checked_script`.
    """

    def __init__(self) -> None:
        self._job_id = ""
        self._serial = 0
        self._running: tuple[Script, Situation] | None = None
        self._step = Step(Intent.WAIT, Pose2D(), "")

    def compute_goal(
        self,
        job: Job | None,
        mission: Mission | None,
        scene: Scene | None,
        command: VelocityCommand,
    ) -> Goal:
        """Return the goal, once per controller `command`.

        The robot waits until `job` has a `mission`, and `scene` has been searched for that job.
        """
        job_id = job.job_id if job and job.phase is JobPhase.SEARCHING else ""
        if job_id != self._job_id:
            self._job_id = job_id
            self._running = None
            self._set_step(Step(Intent.WAIT, Pose2D(), "getting ready" if job_id else ""))
        is_active = job_id and self._step.intent is not Intent.ANSWER
        if is_active and mission and scene and scene.job_id == job_id:
            self._advance_script(mission, scene, command)
        step = self._step
        warning = mission.warning if mission else ""
        return Goal(
            command.stamp, job_id, self._serial, step.intent, step.pose, step.reason, warning
        )

    def _advance_script(self, mission: Mission, scene: Scene, command: VelocityCommand) -> None:
        pose = scene.map_from_odom @ command.pose
        if self._running is None:
            state = Situation(command.stamp, pose, scene, Outcome.IDLE)
            self._running = _run_checked_script(mission, state), state
        script, state = self._running
        state.time = command.stamp
        state.pose = pose
        state.scene = scene
        is_current = (command.job_id, command.serial) == (self._job_id, self._serial)
        state.outcome = command.outcome if is_current else Outcome.MOVING
        try:
            self._set_step(next(script))
        except StopIteration as stop:
            self._set_step(Step(Intent.ANSWER, pose, stop.value))

    def _set_step(self, step: Step) -> None:
        self._serial += step is not self._step
        self._step = step


def _run_checked_script(mission: Mission, state: Situation) -> Script:
    """Run the mission's script, but end it instead of moving if the camera sees no near floor."""
    script = mission.run_script(state)
    while True:
        try:
            step = next(script)
        except StopIteration as stop:
            return stop.value
        if step.intent in (Intent.TURN, Intent.GO) and _is_floor_hidden(state):
            # Rotating in place is safe. It refreshes the measurement, and may answer a question.
            yield from look_around(state)
            if _is_floor_hidden(state):
                return (
                    f"the camera sees no floor within {state.scene.mount.blind_radius:.1f} m, "
                    "so I will not drive: tilt it down"
                )
        yield step


def _is_floor_hidden(state: Situation) -> bool:
    return state.scene.mount.blind_radius > MAX_BLIND_RADIUS_M
