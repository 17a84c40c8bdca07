"""Random sequences of upkeep on a real daemon, held against a simple model of what must remain."""

import pytest

pytest.register_assert_rewrite("e2e.sequences.model", "e2e.sequences.steps")
