"""Converts a model to int8 ONNX: `python -m teamrecall.language.models.convert KIND NAME FOLDER`.

It runs as a process of its own, so that the server never pays for importing torch.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from onnxruntime.quantization import QuantType, quantize_dynamic

from teamrecall.errors import ModelUnavailable
from teamrecall.language.models import vocabulary
from teamrecall.language.models.interfaces import PROGRESS_MARK, TRY_AGAIN
from teamrecall.language.models.onnx_models import OnnxEmbedder, OnnxReranker
from teamrecall.language.models.torch_models import TorchEmbedder, TorchReranker

LEAST_COSINE = 0.97
LARGEST_LOGIT_ERROR = 1.5

_LIKE_BERT = ("bert", "roberta", "xlm-roberta")
QUESTION = "How often are failed payments retried?"
PROBES = [
    "Failed payments are retried three times, with the same idempotency key.",
    "ステージング環境のデータベースは毎週月曜の朝に初期化される。",
    "Run `make migrate` before starting src/worker/main.py, or the queue stays locked. " * 6,
]


class _Graph(torch.nn.Module):  # type: ignore[misc]
    """A model as a function of token tensors. An embedder keeps its own pooling and projections."""

    def __init__(self, model: Any, inputs: list[str], embeds: bool) -> None:
        super().__init__()
        self.model, self.inputs, self.embeds = model, inputs, embeds

    def forward(self, *tensors: Any) -> Any:
        features = dict(zip(self.inputs, tensors, strict=True))
        return self.model(features)["sentence_embedding"] if self.embeds else self.model(**features).logits


def _progress(step: str) -> None:
    print(f"\n{PROGRESS_MARK}{step}", flush=True)


class _FusedAttention(torch.autograd.Function):  # type: ignore[misc]
    """Exports as one operator in place of dozens. It takes no mask, because each text runs alone, without padding."""

    @staticmethod
    def forward(_: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        by_head = (tensor.unflatten(-1, (heads, -1)).transpose(1, 2) for tensor in (query, key, value))
        return torch.nn.functional.scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        fused = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return fused.setType(query.type())


def _fuse_attention(encoder: Any) -> None:
    if not encoder or encoder.config.model_type not in _LIKE_BERT:
        return
    if getattr(encoder.config, "position_embedding_type", "absolute") != "absolute":
        return

    def attend(own: Any, hidden: Any, *_: Any, **__: Any) -> tuple[Any, None]:
        projected = (own.query(hidden), own.key(hidden), own.value(hidden))
        return _FusedAttention.apply(*projected, own.num_attention_heads), None

    for layer in encoder.encoder.layer:
        layer.attention.self.forward = partial(attend, layer.attention.self)


def _first_token_only(encoder: Any) -> None:
    """For a model whose result is its first token: after the last attention, the other tokens are wasted work."""
    if encoder.config.model_type in _LIKE_BERT:
        encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, tensors: tuple(tensor[:, :1] for tensor in tensors)
        )


def _even_out(model: Any, tokenizer: Any) -> None:
    """Moves the size of outlying input channels into the weights of the layers that widen.

    The result is the same in float32. In int8 all channels share one scale, so a few that are dozens of times larger
    would leave the others only a bit or two.
    """
    peaks: dict[Any, Any] = {}

    def note(layer: Any, inputs: Any) -> None:
        peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peaks.get(layer, peak), peak)

    linear = [layer for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(note) for layer in linear if layer.out_features > layer.in_features]
    with torch.no_grad():
        for text in (QUESTION, *PROBES):
            model(dict(tokenizer([text], truncation=True, return_tensors="pt")))
        for hook in hooks:
            hook.remove()
        for layer, peak in peaks.items():
            scale = (peak / peak.median().clamp(min=1e-6)).clamp(min=1) ** 0.5
            layer.weight.mul_(scale)
            layer.register_forward_pre_hook(lambda _, inputs, shrink=1 / scale: (inputs[0] * shrink,))


def export(model: Any, tokenizer: Any, folder: Path, embeds: bool) -> None:
    sample = tokenizer(PROBES[:1], return_tensors="pt")
    inputs = [name for name in ("input_ids", "attention_mask", "token_type_ids") if name in sample]
    _progress("exporting to ONNX")
    exact = folder / "float32.onnx"
    torch.onnx.export(
        _Graph(model, inputs, embeds).eval(),
        tuple(sample[name] for name in inputs),
        str(exact),
        input_names=inputs,
        output_names=["output"],
        dynamic_axes={name: {1: "tokens"} for name in inputs},
        opset_version=17,
        custom_opsets={"com.microsoft": 1},
        dynamo=False,
    )
    _progress("quantising to int8")
    # Weights keep to 7 bits, because processors without VNNI overflow on the full range.
    quantize_dynamic(
        exact,
        folder / "model.onnx",
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},  # of the fused operator's result
        use_external_data_format=True,  # mapped into memory, so unused vocabulary costs nothing
    )
    exact.unlink()
    _progress("checking against the original")
    vocabulary.save(tokenizer.backend_tokenizer, folder, [QUESTION, *PROBES])


def convert_embedder(name: str, folder: Path) -> None:
    original = TorchEmbedder(name, "cpu", attention="eager")
    expected = np.vstack([original.query(QUESTION), original.passages(PROBES)])
    if any(getattr(module, "pooling_mode", None) == "cls" for module in list(original.model)[1:2]):
        _first_token_only(original.model[0].auto_model)
    _fuse_attention(getattr(original.model[0], "auto_model", None))
    _even_out(original.model, original.model.tokenizer)
    export(original.model, original.model.tokenizer, folder, embeds=True)
    facts = {"max_tokens": original.model.max_seq_length, "dimensions": original.dimensions, **original.prompts}
    (folder / "facts.json").write_text(json.dumps(facts))
    converted = OnnxEmbedder(folder, name)
    cosine = (expected * np.vstack([converted.query(QUESTION), converted.passages(PROBES)])).sum(axis=1).min()
    if not cosine >= LEAST_COSINE:
        raise SystemExit(f"the converted model agrees with the original only to a cosine of {cosine:.3f}")


def convert_reranker(name: str, folder: Path) -> None:
    original = TorchReranker(name, "cpu", attention="eager")
    expected = original.logits(QUESTION, PROBES)
    _first_token_only(original.model.base_model)
    _fuse_attention(original.model.base_model)
    export(original.model, original.tokenizer, folder, embeds=False)
    error = np.abs(expected - OnnxReranker(folder).logits(QUESTION, PROBES)).max()
    if not error <= LARGEST_LOGIT_ERROR:
        raise SystemExit(f"the converted model's logits are off by {error:.2f}")


if __name__ == "__main__":
    kind, model_name, target = sys.argv[1:]
    try:
        {"embedder": convert_embedder, "reranker": convert_reranker}[kind](model_name, Path(target))
    except (ModelUnavailable, OSError, MemoryError) as fault:
        print(fault, file=sys.stderr)
        sys.exit(TRY_AGAIN)
