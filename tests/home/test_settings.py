import os
from pathlib import Path

import pytest

from cortex_memory.home.settings import load_settings, save_config
from cortex_memory.home.tokens import daemon_token, save_token, saved_token
from cortex_memory.protocol.errors import Invalid


@pytest.fixture
def config():
    return Path(os.environ["CORTEX_HOME"]) / "config.toml"


def test_a_flag_beats_the_environment_which_beats_the_file(config, monkeypatch):
    config.write_bytes(b'\xef\xbb\xbf# mine\r\nPROJECT = "file"\r\n')
    assert load_settings().project == "file"
    monkeypatch.setenv("CORTEX_PROJECT", "${CORTEX_PROJECT}")
    assert load_settings().project == "file"
    monkeypatch.setenv("CORTEX_PROJECT", "environment")
    assert load_settings().project == "environment"
    assert load_settings(project="flag").project == "flag"


def test_saving_keeps_comments_and_is_private(config):
    config.write_text("# mine\n")
    save_config(load_settings(), redis="redis://127.0.0.1:6380")
    assert "# mine" in config.read_text()
    assert load_settings().redis == "redis://127.0.0.1:6380"
    assert config.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(("text", "named"), [("redis = ", "not TOML"), ('rediss = "x"', "rediss")])
def test_a_bad_file_is_named(config, text, named):
    config.write_text(text)
    with pytest.raises(Invalid, match=named):
        load_settings()


def test_a_token_goes_only_to_its_server(tmp_path):
    local = daemon_token(tmp_path, "http://127.0.0.1:8742")
    save_token(tmp_path, "https://team.example", "team")
    assert saved_token(tmp_path, "http://127.0.0.1:8742") == local
    assert saved_token(tmp_path, "https://team.example/") == "team"
    assert saved_token(tmp_path, "https://other.example") is None
