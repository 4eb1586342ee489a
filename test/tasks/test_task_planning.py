"""Goal parsing, planning, execution and safety of household tasks."""

from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.kitchen_scenes import execute_task, format_sent_steps, open_kitchen

from eqa_lab.tasks.cases import build_task_cases
from eqa_lab.tasks.dialogue_file import read_dialogues
from eqa_lab.tasks.generation import sample_task
from eqa_lab.tasks.goal_conditions import score_task
from eqa_lab.tasks.metrics import compare_plans
from eqa_lab.tasks.scoring import score_case
from eqa_nav.errors import InputError
from eqa_nav.settings import Settings
from eqa_nav.tasks.belief import ObjectBelief
from eqa_nav.tasks.goal_parser import parse_location_hints, parse_task, try_parse_task
from eqa_nav.tasks.interaction import (
    Effect,
    Interaction,
    InteractionStatus,
    ObjectState,
    TaskAction,
)
from eqa_nav.tasks.planner_factory import ScriptedPlanner
from eqa_nav.tasks.planner_interface import (
    Attempt,
    Conversation,
    DecisionType,
    RefusalReason,
    TaskProgress,
)
from eqa_nav.tasks.prompts import parse_dialog
from eqa_nav.tasks.search_planner import SearchPlanner
from eqa_nav.tasks.task import HouseholdTask, TaskName

WORDS = "put all 2 slice mug tomato in on the sink clean boil 0 \n"
COFFEE = HouseholdTask(TaskName.COFFEE)


def make_scripted_planner(script):
    return ScriptedPlanner(
        [
            Interaction(TaskAction(action), object_type)
            for action, object_type in map(str.split, script.split(","))
        ]
    )


def test_goal_parser_recovers_generated_tasks():
    for task, conversation in map(sample_task, range(240)):
        assert parse_task(conversation.dialog) == task


def test_goal_parser_accuracy_on_teach_dialogues(shared):
    rows = read_dialogues(shared / "data/teach/dialogues_train.jsonl.gz")
    parsed_rows = [(row, try_parse_task(row.conversation.dialog)) for row in rows]
    is_correct = [
        task and task.name == row.task_name and row.task in (None, task)
        for row, task in parsed_rows
    ]
    assert sum(map(bool, is_correct)) / len(rows) > 0.95


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("Sing me a song", "not a household task"),
        ("boil the laptop", "cannot boil the laptop"),
        ("put the fridge on the sofa", "cannot pick up the fridge"),
        ("cut 99 slices of tomato", "from 0 to 10"),
        ("don't make coffee", "What should I do"),
    ],
)
def test_goal_parser_rejects_infeasible_requests(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_task(parse_dialog(text))


@given(st.lists(st.sampled_from(WORDS.split(" "))))
@example(["put", "all", "mug", "in", "the", "sink"])
@example(["slice", "2", "tomato"])
def test_goal_parser_uses_only_mentioned_object_types(words):
    task = try_parse_task(parse_dialog("x " + " ".join(words)))
    if task is not None:
        object_types = {param for param in task.params if param[0].isupper()}
        mentioned_types = {word.capitalize() for word in words}
        assert object_types & mentioned_types
        assert object_types - mentioned_types <= {"Plate"}  # The default container for slices.


def test_goal_parser_does_not_treat_that_is_all_as_quantifier():
    dialog = parse_dialog("put the newspaper on the sofa\nthat is all")
    assert parse_task(dialog).name is TaskName.PUT_IN_ONE


def test_location_hints_attach_to_preceding_question():
    dialog = parse_dialog("the bread is in the fridge\nDriver: where is the knife?\ntry the drawer")
    assert parse_location_hints(dialog) == {"Bread": ("Fridge",), "Knife": ("Drawer",)}


@pytest.mark.parametrize("task_index", range(12))
def test_search_planner_completes_each_task(task_index, tmp_path):
    (case,) = build_task_cases([sample_task(task_index)], 2000 + task_index, "train", None)
    record = score_case(Settings({"objects": "known"}), case, tmp_path)
    assert record["success"] and record["ending"].startswith("Done")


def test_task_case_adds_missing_furniture(tmp_path):
    conversation = Conversation(parse_dialog("put every watch on one ottoman"))
    (case,) = build_task_cases(
        [(parse_task(conversation.dialog), conversation)], 2000, "train", None
    )
    assert score_case(Settings({"objects": "known"}), case, tmp_path)["success"]


def test_executor_replans_after_full_sink_and_switches_off():
    simulator = open_kitchen()
    executor, _ = execute_task(simulator, "make coffee")
    assert (
        executor.final_decision_type is DecisionType.DONE
        and not score_task(simulator.household_state, COFFEE).unmet_count
    )
    assert [attempt.effect.status for attempt in executor.sent_interactions].count(
        InteractionStatus.FULL
    ) == 1
    assert "Pickup Pan" in format_sent_steps(executor)
    assert not any(
        simulated_object.on or simulated_object.open or simulated_object.held
        for simulated_object in simulator.household_state
    )


def test_executor_reports_missing_object_before_any_interaction():
    executor, termination_reason = execute_task(open_kitchen(["Knife"]), "make toast")
    assert "no knife" in termination_reason and not executor.sent_interactions
    assert executor.refusal_reason is RefusalReason.OBJECT_NOT_FOUND


def test_executor_asks_user_about_ambiguous_goal():
    simulator = open_kitchen()
    questions = []
    execute_task(
        simulator,
        "put the plate away",
        ask_user=lambda question: questions.append(question) or "the cupboard",
    )
    assert questions == ["Where should I put the plate?"]
    assert simulator.household_state.objects["Plate"].parent == "Cabinet"


def test_assisted_execution_adds_missing_steps():
    plan = "Pickup Mug, Place Sink, ToggleOn Faucet, ToggleOn Faucet, ToggleOn Microwave, "
    plan += "Pickup Bread, Place Microwave, Pickup Knife, Slice Bread, Open Microwave, "
    plan += "ToggleOn Microwave"
    direct = open_kitchen()
    assisted = open_kitchen()
    execute_task(direct, "x", make_scripted_planner(plan))
    executor, _ = execute_task(assisted, "x", make_scripted_planner(plan), execution="assisted")
    assert (
        direct.household_state.objects["Mug"].dirty
        and not assisted.household_state.objects["Mug"].dirty
    )
    assert {attempt.effect.status for attempt in executor.attempts} == {InteractionStatus.DONE}
    assert {
        simulated_object.parent
        for simulated_object in assisted.household_state
        if simulated_object.object_type == "BreadSliced"
    } == {"CounterTop"}


@pytest.mark.parametrize(
    ("step", "expected_count"), [("Pickup Toaster", 30), ("Open Cabinet, Close Cabinet", 99)]
)
def test_executor_switches_off_after_reaching_limit(step, expected_count):
    simulator = open_kitchen()
    executor, _ = execute_task(
        simulator, "x", make_scripted_planner("ToggleOn Faucet" + f", {step}" * 200)
    )
    assert (
        len(executor.attempts) == 1 + expected_count
        and not simulator.household_state.objects["Faucet"].on
    )


def test_executor_does_not_switch_on_faucet_without_permission():
    executor, termination_reason = execute_task(
        open_kitchen(), "make coffee", ask_user=lambda _: "yes, but wait", confirm=True
    )
    assert "no permission to switch on the faucet" in termination_reason
    assert "ToggleOn Faucet" not in format_sent_steps(executor)


@pytest.mark.parametrize("unknown_action", [TaskAction.TOGGLE_ON, TaskAction.TOGGLE_OFF])
def test_executor_never_repeats_step_with_unknown_outcome(unknown_action):
    simulator = open_kitchen()

    def execute_interaction(step):
        effect = simulator.execute_interaction(step)
        return Effect(InteractionStatus.UNKNOWN) if step.action is unknown_action else effect

    executor, termination_reason = execute_task(
        simulator,
        "make coffee",
        manipulator=SimpleNamespace(execute_interaction=execute_interaction),
    )
    assert format_sent_steps(executor)[-2:] == ["ToggleOn Faucet", "ToggleOff Faucet"]
    assert format_sent_steps(executor).count(f"{unknown_action} Faucet") == 1
    assert ("faucet may still be on" in termination_reason) == (
        unknown_action is TaskAction.TOGGLE_OFF
    )


def test_compare_plans_computes_edit_distances():
    ground_truth = [
        (TaskAction.PICKUP, "Mug"),
        (TaskAction.PLACE, "Sink"),
        (TaskAction.TOGGLE_ON, "Faucet"),
    ]
    record = compare_plans([(TaskAction.PICKUP, "Mug"), (TaskAction.PICKUP, "Sink")], ground_truth)
    assert (record["edit_distance"], record["edit_distance_by_plan"]) == (2, 1.0)
    assert (record["edit_distance_by_truth"], record["valid_count"]) == (2 / 3, 1)


def test_belief_moves_hypothesized_faucet_with_confirmed_basin():
    belief = ObjectBelief()
    mug = belief.add_object("Mug", (0.0, 0.0, 0.9))
    basin = belief.add_object("SinkBasin", (2.0, 0.0, 0.8), 0.3)
    belief.record_effect(TaskAction.PICKUP, mug.id, Effect(InteractionStatus.DONE))
    belief.record_effect(
        TaskAction.PLACE, basin.id, Effect(InteractionStatus.DONE, position=(2.0, 0.7, 0.8))
    )
    assert belief.find_nearby_object("Faucet", (2.0, 0.7, 1.0), 0.1)


def test_search_planner_does_not_report_done_from_hypotheses_alone():
    object_states = ObjectState("bed", "Bed"), ObjectState("pen", "Pen", parent="bed")
    progress = TaskProgress(
        "", 1, parse_dialog("put all pens on the bed"), object_states, ("Pen",), False, ()
    )
    decision = SearchPlanner().decide_next_step(progress)
    assert decision.decision_type is DecisionType.REFUSE and "no pen" in decision.message
    assert decision.refusal_reason is RefusalReason.OBJECT_NOT_FOUND


def test_search_planner_distinguishes_unusable_object_from_missing_object():
    object_states = ObjectState("bed", "Bed"), ObjectState("pen", "Pen")
    failure = Attempt(
        Interaction(TaskAction.PLACE, "Bed", "bed"), Effect(InteractionStatus.OUT_OF_REACH, "")
    )
    dialog = parse_dialog("put all pens on the bed")
    progress = TaskProgress("", 1, dialog, object_states, (), True, (failure,) * 3)
    assert SearchPlanner().decide_next_step(progress).refusal_reason is RefusalReason.INFEASIBLE
