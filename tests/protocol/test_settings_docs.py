from pathlib import Path

from cortex_memory.home.settings import Settings


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`CORTEX_{name.upper()}`" not in page] == []
