"""Have systemd or launchd run the daemon."""

GROUP = "Run the daemon"
