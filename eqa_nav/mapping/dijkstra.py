"""Minimum-cost paths on a grid."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class DijkstraResult:
    """The result of `run_dijkstra`. Cells are identified by flat index; -1 means none."""

    cost: NDArray[np.float32]  # infinite where not reached
    predecessor: NDArray[np.int32]
    source: NDArray[np.int32]

    def get_path_to(self, cell: tuple[int, int]) -> NDArray[np.intp]:
        """Return the (N, 2) rows and columns from a source to the reached (row, column) `cell`."""
        predecessor = self.predecessor.ravel()
        path_indices = [cell[0] * self.cost.shape[1] + cell[1]]
        while predecessor[path_indices[-1]] >= 0:
            path_indices.append(predecessor[path_indices[-1]])
        return np.column_stack(np.unravel_index(path_indices[::-1], self.cost.shape))


@njit(cache=True, nogil=True)
def _run_bucket_search(
    cell_costs: NDArray[np.float32],
    source_indices: NDArray[np.intp],
    max_cost: float,
    goal_index: int,
) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]:
    """Run Dial's algorithm: cells whose costs differ by less than any step settle in any order."""
    row_count, column_count = cell_costs.shape
    cost = np.full(cell_costs.size, np.inf, np.float32)
    settled = np.zeros(cell_costs.size, np.bool_)
    predecessor = np.full(cell_costs.size, -1, np.int32)
    source = np.full(cell_costs.size, -1, np.int32)
    cost[source_indices] = 0
    source[source_indices] = source_indices
    bucket_width = 0.98 * cell_costs.min()
    buckets = [[cell for cell in source_indices]]  # noqa: C416 (numba infers the element type)
    bucket_index = 0
    while bucket_index < len(buckets) and not (goal_index >= 0 and settled[goal_index]):
        for cell in buckets[bucket_index]:
            if settled[cell]:
                continue
            settled[cell] = True
            current_cost = cost[cell]
            row, column = divmod(cell, column_count)
            for neighbor_row in range(max(row - 1, 0), min(row + 2, row_count)):
                for neighbor_column in range(max(column - 1, 0), min(column + 2, column_count)):
                    neighbor = neighbor_row * column_count + neighbor_column
                    step_cost = cell_costs[neighbor_row, neighbor_column]
                    if settled[neighbor]:
                        continue
                    # A diagonal step cannot pass between blocked cells that share a corner.
                    if neighbor_row != row and neighbor_column != column:
                        step_cost = math.sqrt(2) * max(
                            step_cost,
                            min(cell_costs[row, neighbor_column], cell_costs[neighbor_row, column]),
                        )
                    total_cost = np.float32(current_cost + step_cost)
                    current_predecessor = predecessor[neighbor]
                    if total_cost < cost[neighbor] and total_cost <= max_cost:
                        cost[neighbor] = total_cost
                        predecessor[neighbor] = cell
                        source[neighbor] = source[cell]
                        target_bucket = max(int(total_cost / bucket_width), bucket_index + 1)
                        while len(buckets) <= target_bucket:
                            buckets.append([cell for cell in range(0)])  # noqa: C416
                        buckets[target_bucket].append(neighbor)
                    elif (
                        total_cost == cost[neighbor]
                        and current_predecessor >= 0
                        and (current_cost, cell) < (cost[current_predecessor], current_predecessor)
                    ):
                        predecessor[neighbor] = cell
                        source[neighbor] = source[cell]
        bucket_index += 1
    return (
        cost.reshape(row_count, column_count),
        predecessor.reshape(row_count, column_count),
        source.reshape(row_count, column_count),
    )


def run_dijkstra(
    cell_costs: NDArray[np.float32],
    source_indices: NDArray[np.intp],
    max_cost: float = math.inf,
    goal_index: int = -1,
) -> DijkstraResult:
    """Run Dijkstra's algorithm from the flat cell indices `source_indices`.

    `cell_costs` is the cost of crossing one cell width: positive, and infinite where impassable.
    The search stops at `max_cost`, or once the flat index `goal_index` is settled (-1 for no goal).
    """
    return DijkstraResult(*_run_bucket_search(cell_costs, source_indices, max_cost, goal_index))


def warm_up_dijkstra() -> None:
    """Load the compiled search in advance; the first call would stall a job for a second."""
    run_dijkstra(np.ones((2, 2), np.float32), np.array([0]))
