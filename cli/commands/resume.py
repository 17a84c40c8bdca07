from cortex_memory.client.capture import Capture, switch
from cortex_memory.protocol.settings import load_settings

GROUP = "Agents"


def command() -> None:
    """End `cortex pause`. Conversations that went on meanwhile stay off the record."""
    capture = Capture(load_settings().home)
    switch(capture.pause, on=False)
    print(
        "Hooks stay off wherever CORTEX_PAUSE is set, as it is here." if capture.paused else "Hooks are on."
    )
