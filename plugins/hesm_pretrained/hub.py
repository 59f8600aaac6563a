"""Where a backbone's weights are: in a folder, in the hub's cache, or still on the hub."""

import os
from pathlib import Path
from typing import Any

from hesm.core import InputError, unknown
from hesm.nn import Unavailable

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when the client is imported

WEIGHTS_FILE, CONFIG_FILE = "model.safetensors", "config.json"
ANSWER_SECONDS = 4.0  # that the hub is given to say how large a file is
# Some proxies' set-up has HF_HUB_ETAG_TIMEOUT at decades, which overflows a socket's timer.
LONGEST_TIMEOUT = 7 * 24 * 3600


def is_folder(source: str) -> bool:
    """A timm name has no slash, and a folder is always given with its whole path."""
    return Path(source).is_absolute()


def timm_config(name: str) -> Any:
    """timm's facts about a model's weights, without any connection."""
    import timm

    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # the model is known, but its tag is not
        config = None
    if not (config and config.hf_hub_id):
        similar = str(unknown("backbone", name, timm.list_pretrained())).partition(" Valid: ")[0]
        raise InputError(f"{similar} Give a name from timm.list_pretrained(), or a folder.")
    return config


def local_weights(source: str) -> Path | None:
    """The file of weights, if it is on this machine."""
    if is_folder(source):
        for name in (CONFIG_FILE, WEIGHTS_FILE):
            if not Path(source, name).is_file():
                raise InputError(
                    f"The backbone {source} has no {name}. Give a folder with the "
                    f"{CONFIG_FILE} and {WEIGHTS_FILE} of a timm model."
                )
        return Path(source, WEIGHTS_FILE)
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(timm_config(source).hf_hub_id, WEIGHTS_FILE)
    return Path(found) if isinstance(found, str) else None


def download_size(name: str) -> int:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(timm_config(name).hf_hub_id, WEIGHTS_FILE)
    try:
        return get_hf_file_metadata(url, token=False, timeout=ANSWER_SECONDS).size or 0
    except Exception as error:  # the client passes on the errors of several libraries
        raise _unavailable(name, error) from error


def download(name: str) -> None:
    """The client writes the file aside, and moves it into its cache only once it is whole."""
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    try:
        hf_hub_download(timm_config(name).hf_hub_id, WEIGHTS_FILE, token=False)
    except Exception as error:
        raise _unavailable(name, error) from error


def _unavailable(name: str, error: Exception) -> Unavailable:
    return Unavailable(
        f"The weights of {name} are not in the cache, and the model hub did not send them "
        f"({type(error).__name__})."
    )
