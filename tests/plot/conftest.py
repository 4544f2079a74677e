import numpy as np
import pytest

from fiedler.learn import Results


@pytest.fixture
def results():
    return Results(
        model="gcn",
        task="classification",
        unit="node",
        split="test",
        n_scored=810,
        metrics={
            "gcn": {"accuracy": 0.912, "macro_f1": 0.88},
            "majority": {"accuracy": 0.333, "macro_f1": float("nan")},
            "features only": {"accuracy": 0.7, "macro_f1": 0.89},
        },
        headline="accuracy",
        summary="gcn has accuracy 91.2%.",
        graph_finding="The graph helps.",
        by_component_size=[
            {"size": "2 to 9", "n_nodes": 10, "gcn": 0.5, "majority": 0.3, "features only": 0.6},
            {"size": "100 to 999", "n_nodes": 800, "gcn": 0.92, "majority": 0.3, "features only": 0.7},
        ],
        classes=["red", "green", "blue"],
        confusion=np.array([[250, 15, 5], [17, 243, 10], [11, 13, 246]]),
        history=[
            {"epoch": n, "train_loss": 1 / n, "train_accuracy": 1 - 1 / n, "val_loss": 2 / n, "val_accuracy": 0.5}
            for n in range(1, 30)
        ],
    )
