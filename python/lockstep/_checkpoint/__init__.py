"""How a `Checkpoint` finds, saves and restores the other places where a program holds its variables."""
