"""Where training runs, and in what precision."""

import ctypes
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Self

import torch

from hesm.core import InputError, unknown

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: str

    @classmethod
    def choose(cls, name: str = "auto", precision: str = "auto") -> Self:
        """CUDA when present; 16 bits only where the hardware has them, since emulation is slow."""
        valid = ["auto", "cpu", "cuda", *(f"cuda:{x}" for x in range(torch.cuda.device_count()))]
        if name.startswith("cuda") and not torch.cuda.is_available():
            raise InputError(f"PyTorch finds no CUDA GPU for the device {name!r}. Use 'cpu'.")
        if name not in valid:
            raise unknown("device", name, valid)
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        place = torch.device(name)
        if place.type == "cpu":
            keep_freed_memory()
        return cls(place, _fastest_precision(place) if precision == "auto" else precision)

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    @property
    def kind(self) -> str:
        """What decides its nominal speed: see `hesm.nn.Workload`."""
        return str(self) if str(self) == "cpu (fp32)" else self.place.type

    def autocast(self, enabled: bool = True) -> torch.autocast:
        enabled = enabled and self.dtype != torch.float32
        dtype = self.dtype if enabled else None
        return torch.autocast(self.place.type, dtype, enabled, cache_enabled=False)

    def visible_gpus(self) -> list[str]:
        """The GPUs that workers may share out, as CUDA_VISIBLE_DEVICES names them."""
        if self.place.type != "cuda" or self.place.index is not None:
            return []
        count = torch.cuda.device_count()
        named = os.environ.get("CUDA_VISIBLE_DEVICES")
        return named.split(",")[:count] if named else list(map(str, range(count)))

    def generator(self, seed: int) -> torch.Generator:
        return torch.Generator(self.place).manual_seed(seed)

    def global_generator(self) -> torch.Generator:
        """The generator that torch's layers draw from."""
        if self.place.type != "cuda":
            return torch.default_generator
        index = torch.cuda.current_device() if self.place.index is None else self.place.index
        return torch.cuda.default_generators[index]

    def clock(self) -> float:
        """The time once all queued work is done."""
        if self.place.type == "cuda":
            torch.cuda.synchronize(self.place)
        return time.perf_counter()

    def __str__(self) -> str:
        return f"{self.place} ({self.precision})"


def _fastest_precision(place: torch.device) -> str:
    if place.type == "cuda":
        generation, _ = torch.cuda.get_device_capability(place)
        return "bf16" if generation >= 8 else "fp16" if generation == 7 else "fp32"
    capabilities = torch.cpu.get_capabilities()
    return "bf16" if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else "fp32"


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning freed memory to the system: each step would have to get it back."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
