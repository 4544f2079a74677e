"""Choose a network's settings by cross-validation, and score the choice once: python examples/tuning.py [DATA SET]"""

import sys

from sklearn.model_selection import ParameterGrid

import fiedler as fd

data = fd.datasets.load(sys.argv[1] if len(sys.argv) > 1 else "digits")
means = {}
for settings in ParameterGrid({"K": [1, 3], "hidden": [8, 32]}):
    model = fd.NodeClassifier("chebnet", random_state=0, **settings)
    scores = fd.cross_validate(model, data, folds=3)["test_score"]  # The folds leave out the data's test nodes.
    means[model] = scores.mean()
    print(f"{scores.mean():.3f} +- {scores.std():.3f}  {settings}")

best = max(means, key=means.get).fit(data)
print(f"Chose {best.settings}. Test accuracy: {best.score(data):.3f}")
