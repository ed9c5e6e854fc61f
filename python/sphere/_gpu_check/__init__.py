"""The command `sphere-gpu-check`, which checks and times sphere on this machine's GPU."""
