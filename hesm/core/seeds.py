"""Every random draw of a run derives from its seed and the draw's purpose."""

from hashlib import blake2b

import numpy as np


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A 31-bit seed, which NumPy, torch and scikit-learn all accept."""
    digest = blake2b(":".join(map(str, (seed, *purpose))).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def derive_rng(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *purpose))
