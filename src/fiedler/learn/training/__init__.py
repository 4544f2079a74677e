"""The one loop that trains every network, with its optimiser, stopping rules, seeds and checkpoints."""
