"""The thresholds of the frontier search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FrontierSearchConfig:
    """Beliefs, confidences and probabilities are between 0 and 1."""

    # Initial scan.
    max_initial_scan_count: int = 3  # Limit on in-place rotations before the first drive.
    min_reachable_distance_m: float = 0.6  # The initial scan repeats while no path is this long.

    # Exploration.
    open_question_budget_m: float = 20.0  # Path budget for a question of type OPEN.
    second_pass_range_m: float = 2.0  # Detection range of a second pass over the furniture.
    second_pass_max_path_m: float = 45.0  # After a longer first pass, there is no second one.
    transit_range_m: float = 4.5  # Detection range when exploring only to find reachable floor.
    room_search_range_m: float = 4.0  # Detection range when the question names only a room.

    # Acceptance. The required belief falls linearly with the distance searched.
    accept_belief: float = 0.55  # Belief at which a close view ends the search.
    final_accept_belief: float = 0.22
    belief_decay_start_m: float = 10.0
    belief_decay_end_m: float = 45.0
    distance_per_stored_view_m: float = 1.0  # Search distance credited for each stored view.
    relational_belief_factor: float = 0.5  # Scales the belief if the question names other objects.

    # Whether a candidate needs a close view.
    min_inspection_belief: float = 0.2  # Belief at which a candidate is inspected immediately.
    min_fallback_belief: float = 0.06  # Belief at which it is inspected after exploration.
    certain_label_confidence: float = 0.75  # An object with a higher one needs no close view.
    sufficient_view_quality: float = 0.2  # A stored view with a higher one needs no close view.
    min_stored_match: float = 0.3  # Minimum match probability for an object from an earlier job.
    min_stored_color_probability: float = 0.8  # Accepts a color from an earlier job.
    min_color_probability: float = 0.55
    min_support_probability: float = 0.5
    association_distance_m: float = 0.3  # Associates an object, with a third of its size added.

    # Taking a close view.
    max_close_view_count: int = 2  # Per object.
    max_aborted_approach_count: int = 2  # Per object.
    view_distance_tolerance_m: float = 1.0  # Allowed excess over the ideal viewing distance.
    repeated_pose_distance_m: float = 0.5  # A goal this close to a visited pose is a repeat.
    switch_belief_margin: float = 0.25  # Lead that another candidate needs to abort an approach.

    # Identifying a candidate's room.
    max_room_view_count: int = 4  # Per object.
    room_certain_confidence: float = 0.93  # Needed to answer which room an object is in.
    room_likely_confidence: float = 0.8  # Sufficient when the question names the room.
    min_room_check_match: float = 0.4  # Match probability needed to investigate an object's room.
    min_in_room_probability: float = 0.12  # Below this, the object is outside the named room.
    room_check_range_m: float = 3.5  # Detection range when investigating an object's room.
    min_room_check_utility: float = 0.15  # Of a viewpoint; with less, the investigation ends.
