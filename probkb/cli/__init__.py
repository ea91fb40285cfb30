"""The command line. `app` finds a command, `options` declares it, and `run` holds its values."""
