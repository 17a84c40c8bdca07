"""Runs in mem0's own environment: one JSON request a line in, its result and in-process seconds out."""

import json
import os
import sys
import time

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

from mem0 import Memory  # noqa: E402

memory = Memory.from_config(
    {
        "embedder": {
            "provider": "fastembed",
            "config": {"model": "sentence-transformers/all-MiniLM-L6-v2", "embedding_dims": 384},
        },
        "vector_store": {
            "provider": "qdrant",
            "config": {"path": "qdrant", "on_disk": True, "embedding_model_dims": 384},
        },
        "llm": {"provider": "openai", "config": {"api_key": "never-used"}},
    }
)
for request in map(json.loads, sys.stdin):
    started, keys = time.perf_counter(), []
    if "query" in request:
        found = memory.search(request["query"], filters={"user_id": "bench"}, top_k=10)
        keys = [hit["metadata"]["key"] for hit in found["results"]]
    else:
        memory.add(request["text"], user_id="bench", infer=False, metadata={"key": request["key"]})
    print(json.dumps({"keys": keys, "seconds": time.perf_counter() - started}), file=replies)
