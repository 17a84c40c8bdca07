"""One module per subcommand, with a `GROUP` and a `command`. A package is a group of subcommands."""
