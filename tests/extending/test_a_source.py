"""A source from outside the package, with public names only."""

import numpy as np

import fiedler as fd


class Clusters(fd.Source):
    """Each step sees one cluster's subgraph, as in Cluster-GCN."""

    def batcher(self, preprocessing, network, recipe):
        x, graph = preprocessing.transform(self.data), self.data.graph
        clusters = fd.components(graph) % 3

        def batches(rows):
            for cluster in np.unique(clusters[rows]):
                nodes, examples = np.flatnonzero(clusters == cluster), rows[clusters[rows] == cluster]
                yield fd.Batch((x[nodes], graph.subgraph(nodes)), examples, nodes.searchsorted(examples))

        return fd.Batcher(batches)


def test_it_fits_saves_loads_and_predicts(planted, tmp_path):
    source = Clusters(planted)
    fd.NodeClassifier("gcn", random_state=0, max_epochs=60).fit(source).save(tmp_path / "model")
    model = fd.load_model(tmp_path / "model")
    assert model.score(source) > 0.7
    # No edge joins two of these clusters, so the whole graph gives the same.
    np.testing.assert_allclose(model.predict_proba(source), model.predict_proba(planted), atol=1e-6)
    assert len(fd.cross_validate(fd.NodeClassifier("gcn", max_epochs=2), source, 3)["test_score"]) == 3
