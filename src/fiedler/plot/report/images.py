"""Figures as addresses that hold the image itself."""

import base64
import io

from matplotlib.figure import Figure

DPI = 170


def embedded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, facecolor="white", metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
