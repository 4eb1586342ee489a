"""The required furniture of each room type."""

from dataclasses import replace

from sim_bridge.homes.arrangement import RoomArrangement
from sim_bridge.homes.furniture_instances import FurnitureInstance, FurnitureSampler

_ACCESS_CLEARANCE_M = 0.6  # In front of furniture that people open, sit on or stand at.
_RUG_PROBABILITY = 0.65  # Of a rug under the coffee table.
_TELEVISION_PROBABILITY = 0.8  # Otherwise, the sofa faces a fireplace.
_ARMCHAIR_PROBABILITY = 0.5  # Of an armchair beside the coffee table.


def furnish_room(room: RoomArrangement, sampler: FurnitureSampler) -> bool:
    """Add the furniture that the room type requires. Return whether it fits."""
    match room.room_type:
        case "living room":
            return _furnish_living_room(room, sampler)
        case "kitchen":
            return _furnish_kitchen(room, sampler)
        case "bedroom":
            return _furnish_bedroom(room, sampler)
        case "bathroom":
            return all(
                add_furniture(room, sampler, role)
                for role in ("bathtub", "toilet", "sink", "towel")
            )
        case "dining room":
            return add_furniture(room, sampler, "dining table")
        case "office":
            return add_furniture(room, sampler, "desk") and add_furniture(
                room, sampler, "bookshelf"
            )
        case "laundry room":
            return add_furniture(room, sampler, "washing machine") and add_furniture(
                room, sampler, "laundry basket"
            )
        case _:
            return True


def add_furniture(room: RoomArrangement, sampler: FurnitureSampler, role: str) -> bool:
    """Place the furniture for `role` with its accessories. Return whether it fits."""
    match role:
        case "dining table":
            return _add_dining_set(room, sampler)
        case "rug":
            width = sampler.rng.uniform(1.1, 1.9)
            depth = sampler.rng.uniform(0.8, 1.3)
            return bool(room.place_near_center([sampler.sample_rug(width, depth)]))
        case "desk":
            desk = sampler.sample_furniture("desk")
            chair = sampler.sample_furniture("office chair")
            seat = chair.apply_transform(
                sampler.rng.uniform(-0.2, 0.2), desk.depth + chair.depth / 2 + 0.02, 2
            )
            group = [desk.align_to_wall(front_clearance_m=1.0), seat]
        case "television":
            group = _sample_television_group(sampler)
        case "picture":
            group = [
                sampler.sample_picture().align_to_wall(
                    front_clearance_m=0.4, z=sampler.rng.uniform(1.1, 1.3)
                )
            ]
        case "window":
            group = [sampler.sample_window().align_to_wall(front_clearance_m=0.5, z=0.95)]
        case "towel":
            group = [sampler.sample_furniture(role).align_to_wall(front_clearance_m=0.4, z=0.75)]
        case "clock":
            group = [sampler.sample_furniture(role).align_to_wall(front_clearance_m=0.5, z=1.45)]
        case _:
            group = [
                sampler.sample_furniture(role).align_to_wall(front_clearance_m=_ACCESS_CLEARANCE_M)
            ]
    return bool(room.place_against_wall(group))


def _sample_television_group(sampler: FurnitureSampler) -> list[FurnitureInstance]:
    stand = sampler.sample_furniture("tv stand").align_to_wall(
        front_clearance_m=_ACCESS_CLEARANCE_M
    )
    return [
        stand,
        sampler.sample_furniture("television").apply_transform(
            0, stand.y, z=stand.model.support_height_m
        ),
    ]


def _furnish_living_room(room: RoomArrangement, sampler: FurnitureSampler) -> bool:
    sofa = sampler.sample_furniture("sofa")
    table = sampler.sample_furniture("coffee table")
    table_y = sofa.depth + 0.42 + table.depth / 2
    seating = [
        sofa.align_to_wall(front_clearance_m=0.4 + table.depth + _ACCESS_CLEARANCE_M),
        table.apply_transform(0, table_y),
    ]
    if sampler.rng.random() < _RUG_PROBABILITY:
        seating.append(sampler.sample_rug(sofa.width + 0.2, 1.6).apply_transform(0, table_y + 0.15))
    opposite_group = (
        _sample_television_group(sampler)
        if sampler.rng.random() < _TELEVISION_PROBABILITY
        else [
            sampler.sample_furniture("fireplace").align_to_wall(
                front_clearance_m=_ACCESS_CLEARANCE_M
            )
        ]
    )
    for wall_index in sampler.rng.sample(range(4), 4):
        rotated_group = [
            furniture.apply_transform(0, room.get_wall_distance(wall_index), 2)
            for furniture in opposite_group
        ]
        if placed := room.place_against_wall(seating + rotated_group, wall_index):
            if sampler.rng.random() < _ARMCHAIR_PROBABILITY:
                armchair = sampler.sample_furniture("armchair")
                sign = sampler.rng.choice([1, -1])
                x = sign * (sofa.width / 2 + armchair.depth / 2 + 0.05)
                room.place_relative_to_anchor(placed[1], armchair.apply_transform(x, 0.15, sign))
            return True
    return False


def _furnish_kitchen(room: RoomArrangement, sampler: FurnitureSampler) -> bool:
    style_index = sampler.rng.randrange(2)
    paint = sampler.sample_paint("wood")
    base, sink, upper = (
        FurnitureInstance(sampler.models[role][style_index], paint)
        for role in ("base cabinet", "sink cabinet", "wall cabinet")
    )
    stove, fridge, hood = (
        sampler.sample_furniture(role) for role in ("stove", "refrigerator", "range hood")
    )

    def place_cabinet_row(units: list[FurnitureInstance]) -> list[FurnitureInstance]:
        group = []
        x = 0.0
        for unit in units[:: sampler.rng.choice([1, -1])]:
            group.append(unit.align_to_wall(x + unit.width / 2, _ACCESS_CLEARANCE_M))
            if unit is base:
                group.append(upper.align_to_wall(x + unit.width / 2, z=1.45))
            elif unit is stove:
                group.append(hood.align_to_wall(x + unit.width / 2, z=1.55))
            x += unit.width
        return room.place_against_wall(group)

    if place_cabinet_row([fridge, base, sink, base, stove]):
        return True
    return bool(
        (
            place_cabinet_row([base, sink, base, stove, base])
            or place_cabinet_row([base, sink, base, stove])
            or place_cabinet_row([sink, base, stove])
        )
        and (place_cabinet_row([fridge, base]) or place_cabinet_row([fridge]))
    )


def _furnish_bedroom(room: RoomArrangement, sampler: FurnitureSampler) -> bool:
    bed = sampler.sample_furniture("bed")
    nightstand = sampler.sample_furniture("nightstand")
    offset = (bed.width + nightstand.width) / 2 + 0.04
    signs = sampler.rng.choice([(1, -1), (1, -1), (1,), (-1,)])
    group = [
        bed.align_to_wall(front_clearance_m=_ACCESS_CLEARANCE_M),
        *(nightstand.align_to_wall(sign * offset, 0.4) for sign in signs),
    ]
    return bool(room.place_against_wall(group))


def _add_dining_set(room: RoomArrangement, sampler: FurnitureSampler) -> bool:
    table = sampler.sample_furniture("dining table")
    chair = sampler.sample_furniture("chair")
    side_offset_m = (table.depth + chair.depth) / 2
    end_offset_m = (table.width + chair.depth) / 2
    side_chairs = [
        chair.apply_transform(sign * table.width / 4.2, side_offset_m, 2) for sign in (1, -1)
    ]
    freestanding_group = [
        replace(table, front_clearance_m=1.1),
        *side_chairs,
        *(seat.apply_transform(0, 0, 2) for seat in side_chairs),
    ]
    # The center of a living room is between the sofa and the furniture that it faces.
    if room.room_type != "living room" and room.place_near_center(freestanding_group):
        return True
    if room.room_type == "dining room":
        return False
    seats = sampler.rng.choice(
        [side_chairs, [chair.apply_transform(sign * end_offset_m, 0, sign) for sign in (1, -1)]]
    )
    group = [
        table.align_to_wall(front_clearance_m=1.1),
        *(seat.apply_transform(0, table.depth / 2) for seat in seats),
    ]
    return bool(room.place_against_wall(group))
