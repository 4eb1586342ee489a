import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eqa_nav.camera import CameraHealth
from eqa_nav.errors import RobotBusyError
from eqa_nav.geometry import Pose2D, Velocity
from eqa_nav.job import (
    AnswerStatus,
    DetectionTargets,
    Job,
    JobAcknowledgement,
    JobPhase,
    JobRequest,
    JobType,
)
from eqa_nav.jobs.supervisor import Supervisor
from eqa_nav.mapping.costmap import Costmap
from eqa_nav.motion import Goal, Intent, Odometry, Outcome, VelocityCommand
from eqa_nav.robot import Robot
from eqa_nav.safety.guard import GuardInputs, SafetyGuard
from eqa_nav.settings import GuardParameters, SupervisorParameters

NOW_S = 100.0
CRUISE_VELOCITY = Velocity(0.25, 0.1)


def create_costmap(wall_x_m=1.9, stamp=NOW_S):
    lethal = np.zeros((80, 80), bool)
    lethal[:, round((wall_x_m + 2) / 0.05)] = True
    return Costmap.from_obstacles(~lethal, lethal, 0.18, (-2.0, -2.0), 0.05, stamp)


def create_command(velocity=CRUISE_VELOCITY, job_id="a"):
    return VelocityCommand(NOW_S, job_id, 1, Outcome.MOVING, velocity, Pose2D())


VALID_INPUTS = GuardInputs(
    Job(NOW_S, "a", JobPhase.SEARCHING, "", True, ""),
    create_command(),
    Odometry(NOW_S, Pose2D(), CRUISE_VELOCITY),
    create_costmap(),
    CameraHealth(NOW_S, "", False, 0.0),
)


def run_guard(**overrides):
    return SafetyGuard(Robot(), GuardParameters()).check_command(
        replace(VALID_INPUTS, **overrides), NOW_S
    )


def test_guard_passes_valid_command_unchanged():
    assert (run_guard().velocity, run_guard().sending, run_guard().reason) == (
        CRUISE_VELOCITY,
        True,
        "",
    )


@given(st.floats(), st.floats())
def test_guard_enforces_limits_and_never_reverses(linear, angular):
    output_velocity = run_guard(command=create_command(Velocity(linear, angular))).velocity
    assert 0 <= output_velocity.linear <= 0.25 + 1e-9
    assert abs(output_velocity.angular) <= 0.8 + 1e-9


@pytest.mark.parametrize(
    ("overrides", "expected_reason"),
    [
        ({"depth_age_s": 0.46}, "No depth"),
        ({"costmap": create_costmap(stamp=NOW_S - 1.1)}, "lags"),
        ({"costmap": create_costmap(stamp=NOW_S + 30)}, "clocks"),
        ({"odometry_age_s": 0.4}, "Odometry"),
        ({"command_age_s": 0.4}, "controller"),
        ({"job_age_s": 0.4}, "supervisor"),
        ({"command": create_command(Velocity(math.nan, 0))}, "not finite"),
        ({"costmap": create_costmap(wall_x_m=0.3)}, "obstacle"),
        ({"alarm": "A bump."}, "bump"),
        ({"overridden": True}, "Someone else"),
    ],
)
def test_guard_outputs_zero_and_reason_for_each_fault(overrides, expected_reason):
    status = run_guard(**overrides)
    assert status.velocity == Velocity()
    assert expected_reason in status.reason


def test_guard_reduces_speed_with_frame_age():
    speeds = [
        run_guard(costmap=create_costmap(stamp=NOW_S - age_s)).velocity.linear
        for age_s in (0.2, 0.5, 0.8)
    ]
    assert 0.25 == speeds[0] > speeds[1] > speeds[2] > 0


def test_guard_ignores_command_from_another_job():
    assert run_guard(command=create_command(job_id="old")).velocity == Velocity()


def test_guard_sends_zero_after_job_then_stops_sending():
    guard = SafetyGuard(Robot(), GuardParameters())
    idle_inputs = replace(VALID_INPUTS, job=Job(NOW_S, "", JobPhase.IDLE, "", False, ""))
    assert not guard.check_command(idle_inputs, NOW_S - 1).sending
    guard.check_command(VALID_INPUTS, NOW_S)
    stop_status = guard.check_command(idle_inputs, NOW_S + 0.1)
    assert (stop_status.sending, stop_status.velocity) == (True, Velocity())
    assert not guard.check_command(idle_inputs, NOW_S + 2).sending


def test_guard_keeps_job_stopped_after_alarm_clears():
    guard = SafetyGuard(Robot(), GuardParameters())
    guard.check_command(replace(VALID_INPUTS, alarm="Stop."), NOW_S)
    assert guard.check_command(VALID_INPUTS, NOW_S).velocity == Velocity()
    new_job_inputs = replace(
        VALID_INPUTS, job=replace(VALID_INPUTS.job, job_id="b"), command=create_command(job_id="b")
    )
    assert guard.check_command(new_job_inputs, NOW_S).velocity == CRUISE_VELOCITY


def test_supervisor_leases_base_to_one_job_only_while_searching():
    results = []
    supervisor = Supervisor(SupervisorParameters(), results.append)
    job = supervisor.start_job(JobRequest(JobType.ASK, "first"), 0)
    with pytest.raises(RobotBusyError, match="busy"):
        supervisor.start_job(JobRequest(JobType.ASK, "second"), 0)
    supervisor.handle_acknowledgement(JobAcknowledgement("another", DetectionTargets()), 0)
    assert not supervisor.update_job(0).leased
    supervisor.handle_acknowledgement(JobAcknowledgement(job.job_id, DetectionTargets()), 0)
    assert supervisor.update_job(1).leased
    assert not supervisor.update_job(2, fault="A node is silent.").leased
    assert not results
    assert not supervisor.update_job(30, fault="A node is silent.").job_id
    supervisor.abort_job("Cancelled.")
    (result,) = results
    assert result.answer.status is AnswerStatus.ABORTED
    assert "A node is silent" in result.answer.explanation


def test_supervisor_reports_rejection_and_appends_mission_warning_on_abort():
    results = []
    supervisor = Supervisor(SupervisorParameters(), results.append)
    job = supervisor.start_job(JobRequest(JobType.TASK, "sing"), 0)
    supervisor.handle_acknowledgement(JobAcknowledgement(job.job_id, DetectionTargets(), "No."), 0)
    job = supervisor.start_job(JobRequest(JobType.TASK, "boil a potato"), 1)
    supervisor.handle_acknowledgement(JobAcknowledgement(job.job_id, DetectionTargets()), 1)
    supervisor.handle_goal(Goal(2, job.job_id, 1, Intent.WAIT, Pose2D(), "", "Stove on."), 2)
    supervisor.abort_job("Cancelled.")
    assert [(result.answer.status, result.answer.explanation) for result in results] == [
        (AnswerStatus.REJECTED, "No."),
        (AnswerStatus.ABORTED, "Cancelled. Stove on."),
    ]
