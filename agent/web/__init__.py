"""`cortex agent --web`: the agent in a page on this machine."""
