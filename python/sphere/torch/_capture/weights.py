"""Writes the weights of an exported graph as a safetensors file."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor


def _to_stored(name: str, x: Tensor) -> Tensor:
    """Returns `x` as the graph takes it, and in memory of its own, as the format demands."""
    if x.is_meta:
        raise RuntimeError(f"cannot save the weights, because {name} is on the meta device")
    dtype = torch.float32 if x.dtype == torch.bool else x.dtype
    copy = x.detach().to("cpu", dtype, copy=True, memory_format=torch.contiguous_format)
    # The format has no type for these.
    return torch.view_as_real(copy) if dtype == torch.complex128 else copy


def save_weights(weights: Mapping[str, Tensor], path: Path) -> None:
    """The file appears whole or not at all, and an older one stays intact until then."""
    try:
        from safetensors import SafetensorError
        from safetensors.torch import save_file
    except ImportError as error:
        raise ImportError(
            "saving the weights needs the package safetensors; run: pip install safetensors"
        ) from error
    tensors = {name: _to_stored(name, x) for name, x in weights.items()}
    try:
        with tempfile.TemporaryDirectory(prefix=".sphere-", dir=path.parent) as folder:
            draft = Path(folder, "weights")
            draft.touch()
            # The library would leave the file readable by its owner alone.
            mode = draft.stat().st_mode
            save_file(tensors, draft)
            draft.chmod(mode)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise OSError(
            error.errno, f"cannot save the weights: {error.strerror}", str(path)
        ) from error
    except SafetensorError as error:
        raise OSError(f"cannot save the weights to {path}: {error}") from error
