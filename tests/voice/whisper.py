"""Real Whisper for tests: openai/whisper-tiny, laid out for CTranslate2 without PyTorch."""

import json
import shutil
from pathlib import Path

import numpy as np
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer


def convert_tiny(target):
    source = Path(snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "model.safetensors"]))
    shape, generation = (json.loads((source / name).read_bytes()) for name in ("config.json", "generation_config.json"))
    weights = dict(read_tensors(source / "model.safetensors"))

    def fill(part, *names):
        """Several names are stacked into one layer. The keys' projection has no bias."""
        part.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        zeros = np.zeros(shape["d_model"], np.float32)
        part.bias = np.concatenate([weights.get(f"{name}.bias", zeros) for name in names])

    def norm(part, name):
        part.gamma, part.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(part, name, *groups):
        norm(part.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(part.linear, [*groups, ["out"]], strict=True):
            fill(linear, *(f"{name}.{kind}_proj" for kind in group))

    spec = WhisperSpec(*(shape[f"{s}_{n}"] for s in ("encoder", "decoder") for n in ("layers", "attention_heads")))
    for side, stack in ("encoder", spec.encoder), ("decoder", spec.decoder):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", "qkv")
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            fill(layer.ffn.linear_0, f"{name}.fc1")
            fill(layer.ffn.linear_1, f"{name}.fc2")
    fill(spec.encoder.conv1, "encoder.conv1")
    fill(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    times = [f"<|{step * 0.02:.2f}|>" for step in range(shape["vocab_size"] - len(ids))]
    spec.register_vocabulary(sorted(ids, key=ids.get) + times)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.validate()
    spec.optimize()
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    return target


def read_tensors(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            assert entry["dtype"] == "F32"
            first, last = entry["data_offsets"]
            values = np.frombuffer(data[start + first : start + last], np.float32)
            yield name.removeprefix("model."), values.reshape(entry["shape"])
