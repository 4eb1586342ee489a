"""Lazy Theta* (Nash et al., 2010): any-angle path planning on a grid."""

import heapq
import math

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True, nogil=True)
def has_grid_line_of_sight(free: NDArray[np.bool_], start: int, end: int) -> bool:
    """Return whether all cells that the line between two cell centers touches are `free`.

    `start` and `end` are flat indices.
    """
    (row, column) = divmod(start, free.shape[1])
    (last_row, last_column) = divmod(end, free.shape[1])
    row_span, column_span = abs(last_row - row), abs(last_column - column)
    row_step = np.sign(last_row - row)
    column_step = np.sign(last_column - column)
    error = column_span - row_span
    while free[row, column]:
        if row == last_row and column == last_column:
            return True
        if error == 0 and not (free[row + row_step, column] and free[row, column + column_step]):
            return False
        advances_column = error >= 0
        advances_row = error <= 0
        column, row = column + column_step * advances_column, row + row_step * advances_row
        error += 2 * column_span * advances_row - 2 * row_span * advances_column
    return False


@njit(cache=True, nogil=True)
def _compute_distance(first_cell: int, second_cell: int, column_count: int) -> float:
    return math.hypot(
        first_cell // column_count - second_cell // column_count,
        first_cell % column_count - second_cell % column_count,
    )


@njit(cache=True, nogil=True)
def _search_parents(free: NDArray[np.bool_], start: int, goal: int) -> NDArray[np.int64]:
    """Search a grid whose border is blocked. An unreached cell has parent -1."""
    column_count = free.shape[1]
    cells = free.ravel()
    offsets = [
        (row_offset * column_count, column_offset)
        for row_offset in (-1, 0, 1)
        for column_offset in (-1, 0, 1)
        if row_offset or column_offset
    ]
    cost = np.full(free.size, np.inf)
    parent = np.full(free.size, -1, np.int64)
    closed = np.zeros(free.size, np.bool_)
    queue = [(0.0, start)]
    cost[start] = 0.0
    parent[start] = start
    while queue and not closed[goal]:
        cell = heapq.heappop(queue)[1]
        if closed[cell]:
            continue
        neighbors = [
            cell + row_offset + column_offset
            for row_offset, column_offset in offsets
            if cells[cell + row_offset + column_offset]
            and cells[cell + row_offset]
            and cells[cell + column_offset]
        ]
        # Lazy evaluation: line of sight to the parent was assumed when the cell was queued.
        if not has_grid_line_of_sight(free, parent[cell], cell):
            cost[cell] = np.inf
            for neighbor in neighbors:
                if (
                    closed[neighbor]
                    and cost[neighbor] + _compute_distance(neighbor, cell, column_count)
                    < cost[cell]
                ):
                    cost[cell] = cost[neighbor] + _compute_distance(neighbor, cell, column_count)
                    parent[cell] = neighbor
        closed[cell] = True
        origin = parent[cell]
        for neighbor in neighbors:
            candidate_cost = cost[origin] + _compute_distance(origin, neighbor, column_count)
            if not closed[neighbor] and candidate_cost < cost[neighbor]:
                cost[neighbor] = candidate_cost
                parent[neighbor] = origin
                heapq.heappush(
                    queue,
                    (candidate_cost + _compute_distance(neighbor, goal, column_count), neighbor),
                )
    return parent


def run_lazy_theta_star(
    free: NDArray[np.bool_], start: tuple[int, int], goal: tuple[int, int]
) -> NDArray[np.int64] | None:
    """Return the (N, 2) rows and columns of a path's corners, or None if no path exists.

    `start` and `goal` are (row, column) cells of the mask `free`.
    """
    if not (free[start] and free[goal]):
        return None
    padded = np.pad(free, 1)
    start_index, goal_index = (
        (row + 1) * padded.shape[1] + column + 1 for row, column in (start, goal)
    )
    parent = _search_parents(padded, start_index, goal_index)
    chain = [goal_index]
    if parent[goal_index] < 0:
        return None
    while chain[-1] != start_index:
        chain.append(parent[chain[-1]])
    return np.column_stack(np.unravel_index(chain[::-1], padded.shape)) - 1
