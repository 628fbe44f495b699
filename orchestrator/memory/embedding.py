"""Turns a text into a vector with a small ONNX model. Its libraries are the extra `meaning`."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.errors import TorporError
from orchestrator.extras import is_installed, require_extra
from orchestrator.home.paths import expand_user, refuse_workspace
from orchestrator.text import brief, short_hash

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SUGGESTED_MODEL = "Xenova/all-MiniLM-L6-v2"
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub")
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256


class ModelUnavailable(TorporError):
    """The model or its libraries are missing, or it does not run."""


@dataclass(frozen=True)
class _Files:
    weights: Path
    tokenizer: Path
    pooling: Path | None


class Embedder:
    def __init__(self, files: _Files) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            str(files.weights), options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer)).compile()
        self._truncation = Truncation(max_length=_MOST_TOKENS)
        pooling = json.loads(files.pooling.read_bytes()) if files.pooling else {}
        self._takes_first_token = bool(pooling.get("pooling_mode_cls_token"))
        about = files.weights.stat()
        self.id = short_hash(repr((files.weights, about.st_size, about.st_mtime_ns)).encode())
        """Vectors can be compared only if they were made under the same id."""

    def vector(self, text: str) -> "NDArray[np.float32]":
        """Gives a vector of length 1. A batch would make a quantized model's results vary."""
        import numpy as np

        tokens = self._tokenizer.encode(text, padding=None, truncation=self._truncation)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        names = [wanted.name for wanted in self._session.get_inputs()]
        inputs = {name: np.array([given[name]], np.int64) for name in names}
        states = self._session.run(None, inputs)[0][0]
        if states.ndim == 2:
            states = states[0] if self._takes_first_token else states.mean(axis=0)
        return np.asarray(states / (np.linalg.norm(states) or 1), np.float32)


def install_libraries() -> None:
    for library in _LIBRARIES:
        require_extra("meaning", library, "Recall by meaning")


def embedder(model: str, home: Path, *, download: bool = False) -> Embedder:
    """Loads a model by its folder, which may be relative to the home, or its Hugging Face name."""
    if not all(map(is_installed, _LIBRARIES)):
        raise ModelUnavailable("The extra 'meaning' is not installed.")
    try:
        folder = home / expand_user(model)
        refuse_workspace(folder)
        is_a_folder = folder.is_dir()
    except (TorporError, RuntimeError, OSError, ValueError) as error:
        raise ModelUnavailable(f"memory.meaning_model cannot be used. {error}") from None
    if is_a_folder or model.startswith(("/", "~", ".")):
        files = _in_folder(folder)
        lacks = f"{folder} is no folder with model.onnx and {_TOKENIZER}."
    else:
        files = _from_hub(model, download=False)
        lacks = f"The model {model} has not been downloaded."
        if download and not files:
            files = _from_hub(model, download=True)
            lacks = f"{model} has no onnx/model.onnx with a {_TOKENIZER}. Try {SUGGESTED_MODEL}."
    if files is None:
        raise ModelUnavailable(lacks)
    return _load(files)


@lru_cache(maxsize=2)
def _load(files: _Files) -> Embedder:
    try:
        loaded = Embedder(files)
        loaded.vector("A first try.")
    except Exception as error:  # The errors of these libraries share no other base.
        why = brief(str(error), 300)
        raise ModelUnavailable(f"{files.weights} is no usable embedding model: {why}") from None
    return loaded


def _in_folder(folder: Path) -> _Files | None:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    if not (weights and (folder / _TOKENIZER).is_file()):
        return None
    pooling = folder / _POOLING
    return _Files(weights, folder / _TOKENIZER, pooling if pooling.is_file() else None)


def _from_hub(model: str, *, download: bool) -> _Files | None:
    import httpx2
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    try:
        if download:
            offered = list_repo_files(model)
            weights = [name for name in _WEIGHTS if name in offered][:1]
            if not weights:
                return None
            # The tokenizer comes last, so that it stands for a download that is complete.
            for name in (*weights, _POOLING, _TOKENIZER):
                if name in offered:
                    hf_hub_download(model, name)
        tokenizer = try_to_load_from_cache(model, _TOKENIZER)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        why = brief(str(error), 200)
        raise ModelUnavailable(f"Cannot get the model {model} from Hugging Face: {why}") from None
    return _in_folder(Path(tokenizer).parent) if isinstance(tokenizer, str) else None
