"""Who may call: tokens, browser sessions and their rights."""
