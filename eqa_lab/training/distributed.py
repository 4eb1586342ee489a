"""The process group that trains one model: the processes of `torchrun`, or a single process."""

import atexit
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import torch
from torch import Tensor, distributed

_COLLECTIVE_TIMEOUT = timedelta(days=2)  # The leader may render a data set while others wait.


@dataclass(frozen=True)
class ProcessGroup:
    """This process's rank and device, and the number of processes."""

    rank: int
    size: int
    device: torch.device

    @property
    def is_leader(self) -> bool:
        """Whether this is the process that writes files and prints."""
        return self.rank == 0

    def wait_for_all(self) -> None:
        """Block until every process reaches this barrier."""
        if self.size > 1:
            distributed.barrier()

    @contextmanager
    def run_leader_first(self) -> Iterator[None]:
        """Run a block, such as one that fills a cache, in the leader before the others."""
        if not self.is_leader:
            self.wait_for_all()
        yield
        if self.is_leader:
            self.wait_for_all()

    def sum_tensors(self, tensors: Iterable[Tensor]) -> None:
        """Replace each of the float32 `tensors` by its sum over processes, in one all-reduce."""
        if self.size > 1 and (parts := list(tensors)):
            flat = torch.cat([part.flatten() for part in parts])
            distributed.all_reduce(flat)
            for part, total in zip(
                parts, flat.split([part.numel() for part in parts]), strict=True
            ):
                part.copy_(total.view_as(part))


def _create_loopback_store(rank: int, world_size: int) -> distributed.Store | None:
    """Return a store bound to 127.0.0.1 if MASTER_ADDR is loopback; None for torch's default.

    The default store listens on every interface.
    """
    if os.environ.get("MASTER_ADDR") not in ("127.0.0.1", "localhost"):
        return None
    os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        return None
    address = "127.0.0.1", int(os.environ["MASTER_PORT"])
    listener = socket.create_server(address).detach() if rank == 0 else None
    return distributed.TCPStore(*address, world_size, rank == 0, master_listen_fd=listener)


def _destroy_process_group() -> None:
    if distributed.is_initialized():
        distributed.destroy_process_group()


def leave_process_group() -> bool:
    """Continue as a single process after a barrier. Return whether this one was the leader."""
    process_group = join_process_group()
    process_group.wait_for_all()
    if process_group.size > 1:
        _destroy_process_group()
        os.environ.update(RANK="0", WORLD_SIZE="1")
        join_process_group.cache_clear()
    return process_group.is_leader


@cache
def join_process_group() -> ProcessGroup:
    """Join the process group of `torchrun`, if there is one. Use CUDA if it is available."""
    rank = int(os.environ.get("RANK", 0))
    world_size = int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if world_size > 1:
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo",
            store=_create_loopback_store(rank, world_size),
            rank=rank,
            world_size=world_size,
            timeout=_COLLECTIVE_TIMEOUT,
        )
        atexit.register(_destroy_process_group)
    return ProcessGroup(rank, world_size, device)
