import asyncio

import pytest

from cortex_memory.daemon.models.onnx import ModelDown, load_repairing


class Hub:
    """Loads a model as fastembed does: from the cache if it is there, else by downloading it."""

    online = True
    downloads = 0

    def load(self, cache):
        file = cache / "snapshot" / "model.onnx"
        if not file.exists():
            if not self.online:
                raise OSError("offline")
            file.parent.mkdir(parents=True)
            file.write_text("whole")
            self.downloads += 1
        if file.read_text() != "whole":
            raise RuntimeError("bad protobuf")
        return file


def test_a_damaged_cache_repairs_itself(tmp_path):
    hub = Hub()

    def load():
        return asyncio.run(load_repairing(hub.load, "org/model", tmp_path))

    assert load() == load() and hub.downloads == 1
    load().write_text("who")
    hub.online = False
    with pytest.raises(ModelDown, match="org/model did not load: offline"):
        load()
    hub.online = True
    assert load().read_text() == "whole"
