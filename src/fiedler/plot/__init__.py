"""Figures and the HTML report. Each figure function draws on `ax` or a new figure, and returns the figure."""

from .filters import responses
from .learning import confusion, precision_recall, training
from .network import components, eigenvectors, signal
from .positions import layout
from .report import write_report
from .spectra import density, spectrum

__all__ = [
    "components",
    "confusion",
    "density",
    "eigenvectors",
    "layout",
    "precision_recall",
    "responses",
    "signal",
    "spectrum",
    "training",
    "write_report",
]
