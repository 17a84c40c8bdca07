"""A stand-in for an embedding model."""

import re
import zlib

import numpy as np

from cortex_memory.daemon.models.onnx import ModelDown

SYNONYMS = {"automobile": "car", "physician": "doctor", "sluggish": "slow"}


class FakeEmbedder:
    """Texts are near when they share words of four letters or more, or `SYNONYMS`."""

    def __init__(self, name="fake", dimensions=384):
        self.name, self.dimensions = name, dimensions
        self.down = False
        self.seen = []

    async def embed(self, texts):
        if self.down:
            raise ModelDown("The fake embedder is down.")
        self.seen += texts
        return [self.vector(text) for text in texts]

    def vector(self, text):
        vector = np.zeros(self.dimensions)
        for word in re.findall(r"\w+", text.lower()):
            if len(word) > 3 or word in SYNONYMS.values():
                vector[zlib.crc32(f"{self.name} {SYNONYMS.get(word, word)}".encode()) % self.dimensions] = 1
        return vector.tolist()
