"""This computer's GPUs and RAM."""
