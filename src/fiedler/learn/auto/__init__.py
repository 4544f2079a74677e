"""`auto`: a race among the portfolio of `models.auto`, and the average of those that did best."""

from .ensemble import Ensemble

__all__ = ["Ensemble"]
