"""Gets hold of the two models: converted once to int8 and cached, or else run in torch."""

import atexit
import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from teamrecall.config import DEFAULT_EMBEDDER, NO_MODEL, Settings
from teamrecall.errors import ModelUnavailable
from teamrecall.language.models.downloading import locate
from teamrecall.language.models.interfaces import PROGRESS_MARK, TRY_AGAIN, Embedder, Floats, Reranker
from teamrecall.runtime.jobs import Job

log = logging.getLogger(__name__)
_CONVERSION = 4  # raise it when convert.py's output changes
_FAILURE = "failed.txt"
_LOW_PRIORITY = 10
_UNRELATED = [
    "The meeting was moved to next week.",
    "She planted tomatoes behind the house.",
    "The function returns a list of values.",
    "Prices rose slightly over the last quarter.",
    "The bridge was completed in 1932.",
    "Restart the worker when the queue is empty.",
]
_DEFAULT_DISTANCE = 0.48  # the default model's mean distance between those


@dataclass
class Models:
    """The models loaded so far. The server answers with whatever is here."""

    embedder: Embedder | None = None
    reranker: Reranker | None = None
    loading: bool = False  # while a model is only moments away
    problem: str = ""
    stretch: float = 1.0  # see `stretch_of`

    def calibrated(self, cosines: Floats) -> Floats:
        """Cosines on the default model's scale, for which every threshold was set."""
        return 1 - (1 - cosines) * np.float32(self.stretch)


def loading_job(models: Models, settings: Settings, on_embedder: Callable[[Embedder], None]) -> Job:
    """Loads whichever model is missing. Until then the server answers by words."""

    def step() -> float:
        try:
            if not models.embedder:
                embedder = load_embedder(settings)
                models.stretch = stretch_of(embedder, settings.embedder)
                models.embedder, models.problem = embedder, ""
                on_embedder(embedder)
                log.info("search by meaning is ready")
            if not models.reranker and settings.reranker != NO_MODEL:
                models.loading = _folder_of(settings.reranker, settings).exists()  # nobody waits for a conversion
                models.reranker = load_reranker(settings)
        except Exception as error:
            if not models.embedder:
                models.problem = str(error)
            if settings.embedder != NO_MODEL:
                raise
        finally:
            models.loading = False
        return threading.TIMEOUT_MAX

    return Job("models", step, retry_seconds=(5, 1800), wait_on_stop=False)


def is_default(embedder: Embedder) -> bool:
    return embedder.signature.startswith(fingerprint(DEFAULT_EMBEDDER))


def stretch_of(embedder: Embedder, name: str) -> float:
    """Models differ widely in how far apart they put unrelated texts; this factor evens that out."""
    if name == DEFAULT_EMBEDDER:
        return 1.0
    vectors = embedder.passages(_UNRELATED)
    return _DEFAULT_DISTANCE / max(1 - float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean()), 0.01)


def fingerprint(name: str) -> str:
    """Names a model's cache folder and starts its signature. A local model's follows its files."""
    facts = [name, str(_CONVERSION)]
    if (folder := Path(name).expanduser()).is_dir():
        files = sorted(file for file in folder.resolve().rglob("*") if file.is_file())
        facts += [f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]
    label = re.sub(r"[^\w.-]", "-", folder.name)[:60]
    return f"{label}-{hashlib.sha256(' '.join(facts).encode()).hexdigest()[:10]}"


def load_embedder(settings: Settings) -> Embedder:
    """Raises ModelUnavailable where the model cannot be had."""
    name = settings.embedder
    if folder := _converted("embedder", name, settings):
        from teamrecall.language.models.onnx_models import OnnxEmbedder

        signature = f"{fingerprint(name)} int8 {(folder / 'weights.sha256').read_text()}"
        return OnnxEmbedder(folder, signature, settings.cores_of_a_worker)
    from teamrecall.language.models.torch_models import TorchEmbedder

    return TorchEmbedder(name, settings.device, signature=f"{fingerprint(name)} float32")


def load_reranker(settings: Settings) -> Reranker:
    if folder := _converted("reranker", settings.reranker, settings):
        from teamrecall.language.models.onnx_models import OnnxReranker

        return OnnxReranker(folder)
    from teamrecall.language.models.torch_models import TorchReranker

    return TorchReranker(settings.reranker, settings.device)


def _folder_of(name: str, settings: Settings) -> Path:
    return settings.cache_dir / "models" / fingerprint(name)


def _converted(kind: str, name: str, settings: Settings) -> Path | None:
    """The folder of the converted model, or None where torch has to run it."""
    if name == NO_MODEL:
        raise ModelUnavailable(f"TEAMRECALL_{kind.upper()} is {NO_MODEL}")
    if name.startswith(("/", ".")) and not Path(name).is_dir():
        raise ModelUnavailable(f"TEAMRECALL_{kind.upper()} names a folder that does not exist")
    if settings.device != "cpu":
        return None
    folder = _folder_of(name, settings)
    failure = folder / _FAILURE
    try:
        # The first release also recorded a failed download here, which is worth another try.
        if failure.exists() and "huggingface_hub" in failure.read_text("utf-8"):
            shutil.rmtree(folder)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.exists():
                    _convert(kind, name, folder)
    except OSError as error:
        log.warning("cannot cache the converted %s (%s), so torch runs it", kind, error)
        return None
    if failure.exists():
        log.warning("the %s could not be converted, so torch runs it; see %s, or delete its folder", kind, failure)
        return None
    return folder


def _convert(kind: str, name: str, folder: Path) -> None:
    locate(name)  # here, where the terminal shows the download
    log.info("converting %s to int8; this happens once, and takes about half a minute", name)
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    command = [sys.executable, "-m", "teamrecall.language.models.convert", kind, name, str(draft)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    atexit.register(process.kill)
    if kind == "reranker" and hasattr(os, "setpriority"):
        with suppress(PermissionError):  # the server's own priority is lower still
            os.setpriority(os.PRIO_PROCESS, process.pid, _LOW_PRIORITY)  # the server is answering by now
    output = ""
    for line in process.stdout or ():
        output += line
        if line.startswith(PROGRESS_MARK):
            log.info("converting the %s: %s", kind, line.removeprefix(PROGRESS_MARK).strip())
    if process.wait() == TRY_AGAIN or process.returncode < 0:
        shutil.rmtree(draft)
        raise ModelUnavailable(output.strip().rpartition("\n")[2] or "the conversion was interrupted")
    if process.returncode:
        shutil.rmtree(draft)
        draft.mkdir()
        (draft / _FAILURE).write_text(output, encoding="utf-8")
    else:
        with (draft / "model.onnx.data").open("rb") as weights:
            (draft / "weights.sha256").write_text(hashlib.file_digest(weights, "sha256").hexdigest()[:12])
    draft.rename(folder)
