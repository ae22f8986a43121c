"""A whole model as an ONNX graph: columns, features, trees, link and labels."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from boscage._core import Link
from boscage._model.model import Model
from boscage.interop._onnx_features import Features
from boscage.interop._onnx_graph import Graph
from boscage.interop._onnx_trees import raw_scores


def export(model: Model, offset: bool) -> onnx.ModelProto:
    graph, outputs, link = Graph(), model.forest.outputs, model.forest.link
    scores = raw_scores(graph, model.forest, *Features(graph, model.schema).build(model.forest.features))
    if offset:
        given = graph.input("offset", np.float64, *[outputs] * (outputs > 1))
        # Unlike broadcasting, this refuses the wrong number of rows.
        scores = graph.apply(
            "Add", scores, graph.apply("Reshape", given, graph.apply("Shape", scores), allowzero=1)
        )

    if model.is_multilabel:
        graph.output(
            "label",
            graph.apply("Cast", graph.apply("Greater", scores, 0.0), to=onnx.TensorProto.INT64),
            np.int64,
            outputs,
        )
        graph.output("probabilities", _invert(graph, link, scores), np.float64, outputs)
    elif link == Link.sorted:
        graph.output(
            "prediction", graph.apply("TopK", scores, [outputs], largest=0, results=2), np.float64, outputs
        )
    elif model.labels is not None:
        _classify(graph, scores, link, model.labels.classes, outputs)
    elif outputs == 1:
        graph.output("prediction", graph.apply("Squeeze", _invert(graph, link, scores), [1]), np.float64)
    else:
        graph.output("prediction", _invert(graph, link, scores), np.float64, outputs)
    return graph.model()


def _invert(graph: Graph, link: Link, scores: str) -> str:
    if link == Link.half_logit:
        link, scores = Link.logit, graph.apply("Mul", scores, 2.0)
    operators = {Link.identity: "Identity", Link.logit: "Sigmoid", Link.softmax: "Softmax", Link.log: "Exp"}
    return graph.apply(operators[link], scores)


def _classify(graph: Graph, scores: str, link: Link, classes: NDArray[Any], outputs: int) -> None:
    if outputs < len(classes):  # one score for two classes
        scores = graph.apply("Concat", graph.apply("Neg", scores), scores, axis=1)
    if classes.dtype.kind == "S":
        classes = classes.astype(object)
    elif classes.dtype.kind not in "biuf":
        classes = np.array([str(label) for label in classes], object)
    best = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    graph.output("label", graph.apply("Gather", classes, best), classes.dtype)
    graph.output("probabilities", _invert(graph, link, scores), np.float64, len(classes))
