"""Tasks: what the target is, its loss, its metrics, and its form in a table."""

from .classes import Classes
from .multilabel import Multilabel
from .numbers import Numbers
from .task import Task

__all__ = ["Classes", "Multilabel", "Numbers", "Task"]
