from cortex_memory.client.capture import Capture, switch
from cortex_memory.protocol.settings import load_settings

GROUP = "Agents"


def command() -> None:
    """Turn the hooks off, in every project, until `cortex resume`. CORTEX_PAUSE=1 does so for one process."""
    switch(Capture(load_settings().home).pause, on=True)
    print("Paused: hooks record and recall nothing until `cortex resume`. Tools and commands still work.")
