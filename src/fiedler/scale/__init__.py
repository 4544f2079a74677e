"""Graphs beyond one machine's memory: on disk, and across machines."""
