"""Embeddings of texts from a small sentence encoder, which runs in onnxruntime. They are cached on disk."""

import hashlib

import numpy as np

from bench.untuned import CACHE

ENCODER = "Xenova/all-MiniLM-L6-v2"
BATCH, MOST_TOKENS = 32, 64


def embed(texts: list[str]) -> np.ndarray:
    path = CACHE / f"{hashlib.sha256(repr((ENCODER, texts)).encode()).hexdigest()[:16]}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        np.save(path, _encode(texts))
    return np.load(path)


def _encode(texts: list[str]) -> np.ndarray:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"), options)
    order = np.argsort(list(map(len, texts)))  # so that little is padding
    sums = []
    for start in range(0, len(texts), BATCH):
        batch = tokenizer.encode_batch([texts[at] for at in order[start : start + BATCH]])
        ids, mask = np.array([each.ids for each in batch]), np.array([each.attention_mask for each in batch])
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums.append((states * mask[..., None]).sum(1))
    vectors = np.concatenate(sums)[np.argsort(order)]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
