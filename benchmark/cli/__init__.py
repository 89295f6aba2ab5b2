"""The `benchmark` command. Heavy imports happen inside the command that needs them."""
