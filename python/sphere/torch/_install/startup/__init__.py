"""This folder goes on the `PYTHONPATH` of child processes, so it must hold no other modules."""
