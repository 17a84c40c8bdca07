"""The MCP server that each agent runs. It holds no state."""
