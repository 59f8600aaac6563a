"""Work that runs out of memory is tried again on smaller pieces of each batch."""

from collections.abc import Callable
from dataclasses import replace

import torch

from hesm.training.task import Task

MAX_PIECES = 16


def within_memory[T](task: Task, work: Callable[[Task], T]) -> T:
    """Each piece keeps at least two images, for batch norm."""
    while True:
        try:
            return work(task)
        except (MemoryError, RuntimeError) as error:
            pieces = 2 * task.loader.pieces
            if not _is_out_of_memory(error) or pieces > min(MAX_PIECES, task.recipe.batch_size / 2):
                raise
        torch.cuda.empty_cache()  # out here, where the error no longer holds the tensors
        task = replace(task, loader=task.loader.in_pieces(pieces))


def _is_out_of_memory(error: Exception) -> bool:
    # On the CPU, torch has no class for it.
    is_named = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_named or "can't allocate memory" in str(error)
