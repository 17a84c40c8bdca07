"""Real agent clients on a throw-away machine, talking to a scripted model on loopback."""
