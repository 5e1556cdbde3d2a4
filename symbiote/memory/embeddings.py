"""Turns texts into vectors with a local ONNX model. Needs the extra `semantic`, so it is imported on first use."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from symbiote.core.errors import NotFound

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MOST_TOKENS = 256
Vector: TypeAlias = NDArray[np.float32]


class Encoder:
    def __init__(self, model: str, home: Path) -> None:
        """`model` is a folder, absolute or within `home`, or else a name on the Hugging Face hub."""
        self._tokenizer = Tokenizer.from_file(str(_find(model, home, ("tokenizer.json",))))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for turns
        options.enable_cpu_mem_arena = False
        onnxruntime.disable_telemetry_events()
        weights = str(_find(model, home, WEIGHTS))
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def encode(self, text: str) -> Vector:
        """A vector of length one. Texts go singly, since a quantised model's output depends on the rest of a batch."""
        ids = np.array([self._tokenizer.encode(text[: MOST_TOKENS * 8]).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return unit(output.mean(axis=0) if output.ndim == 2 else output)


def unit(vector: Vector) -> Vector:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)


def _find(model: str, home: Path, names: Sequence[str]) -> Path:
    folder = home / Path(model).expanduser()
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
    elif Path(model).expanduser().is_absolute() or model.startswith("."):
        raise NotFound(f"there is no folder {folder}")
    else:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        for name in names:
            if isinstance(cached := try_to_load_from_cache(model, name), str):
                return Path(cached)
        for name in names:
            with suppress(RemoteEntryNotFoundError):
                return Path(hf_hub_download(model, name))
    raise NotFound(f"it holds no {' or '.join(names)}")
