"""Where training runs, and in what precision."""

import time
from dataclasses import dataclass
from typing import Self

import torch

from hesm.core import InputError, unknown


@dataclass(frozen=True)
class Device:
    place: torch.device
    bf16: bool

    @classmethod
    def choose(cls, name: str = "auto", precision: str = "auto") -> Self:
        """CUDA when present; bf16 only where the hardware has it, since emulation is slow."""
        valid = ["auto", "cpu", "cuda", *(f"cuda:{x}" for x in range(torch.cuda.device_count()))]
        if name.startswith("cuda") and not torch.cuda.is_available():
            raise InputError(f"PyTorch finds no CUDA GPU for the device {name!r}. Use 'cpu'.")
        if name not in valid:
            raise unknown("device", name, valid)
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        place = torch.device(name)
        return cls(place, _has_bf16(place) if precision == "auto" else precision == "bf16")

    def autocast(self, enabled: bool = True) -> torch.autocast:
        enabled = enabled and self.bf16
        return torch.autocast(self.place.type, torch.bfloat16, enabled, cache_enabled=False)

    def generator(self, seed: int) -> torch.Generator:
        return torch.Generator(self.place).manual_seed(seed)

    def clock(self) -> float:
        """The time once all queued work is done."""
        if self.place.type == "cuda":
            torch.cuda.synchronize(self.place)
        return time.perf_counter()

    def __str__(self) -> str:
        return f"{self.place} ({'bf16' if self.bf16 else 'fp32'})"


def _has_bf16(place: torch.device) -> bool:
    if place.type == "cuda":
        return torch.cuda.get_device_capability(place) >= (8, 0)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
