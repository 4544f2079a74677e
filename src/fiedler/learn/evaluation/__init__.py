"""How good a model is: over seeds, over folds, beside baselines, and as a table of predictions."""
