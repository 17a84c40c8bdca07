"""`cortex agent --discord`: the agent as a bot. It needs the `discord` extra."""
