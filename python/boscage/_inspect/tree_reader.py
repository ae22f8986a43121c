"""A model's trees in the user's terms: nodes, and rules about columns and categories."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from boscage._core import FeatureKind
from boscage._inspect.display import cell_text, one_line, output_names, round_cell
from boscage._model.model import Model
from boscage._model.tokens import TOKEN_KINDS


@dataclass(slots=True)
class Rule:
    """A split as it is shown: `subject yes operand` goes left, and `subject no operand` goes right."""

    subject: str
    yes: str
    no: str
    operand: str
    exception: str  # the values that the comparison does not decide: "missing" or "unseen"
    exception_left: bool

    def branch(self, left: bool) -> str:
        text = f"{self.subject} {self.yes if left else self.no} {self.operand}"
        return f"{text} or {self.exception}" if left == self.exception_left else text


@dataclass(slots=True)
class Node:
    tree: int
    index: int  # within the tree
    depth: int
    parent: "Node | None"
    left: int  # the right child is the next node; -1 in a leaf
    feature: int
    threshold: float | None  # None in a split by sets
    missing_left: bool
    gain: float
    cover: float
    values: dict[int, float]  # by output; empty in a split

    @property
    def is_left(self) -> bool:
        return self.parent is not None and self.parent.left == self.index


class TreeReader:
    """Reads a forest's trees with the names of its columns, categories and classes."""

    def __init__(self, model: Model, max_levels: int = 8) -> None:
        if max_levels < 1:
            raise ValueError(f"max_levels must be 1 or more, not {max_levels}")
        self.trees, self._features = model.forest.trees, model.forest.features
        self._outputs = [name if model.labels is None else f"class {name}" for name in output_names(model)]
        self._columns = model.schema.columns
        self._names = model.schema.display_names
        self._max_levels = max_levels

    def select(self, trees: int | Iterable[int] | None) -> list[int]:
        count = len(self.trees)
        if trees is None:
            return list(range(count))
        chosen = [operator.index(tree) for tree in (trees if isinstance(trees, Iterable) else [trees])]
        for tree in chosen:
            if not -count <= tree < count:
                raise IndexError(f"there is no tree {tree}: the model has {count} trees")
        return [tree % count for tree in chosen]

    def title(self, tree: int) -> str:
        is_one_of_several = len(self._outputs) > 1 and self.trees[tree].width == 1
        output = f", {self._outputs[self.trees[tree].output]}" if is_one_of_several else ""
        return one_line(f"tree {tree} (round {self.trees[tree].round}{output})")

    def walk(self, tree: int, max_depth: int | None = None) -> Iterator[Node]:
        """Yields a node, then those to its left, then those to its right."""
        if max_depth is not None and max_depth < 0:
            raise ValueError(f"max_depth must be None, 0 or more, not {max_depth}")
        view = self.trees[tree]
        nodes = view.nodes[
            ["feature", "child", "set_words", "threshold", "missing_left", "gain", "cover"]
        ].tolist()
        leaves = view.values.tolist()
        pending: list[tuple[int, Node | None]] = [(0, None)]
        while pending:
            index, parent = pending.pop()
            feature, child, set_words, threshold, missing_left, gain, cover = nodes[index]
            values = dict(enumerate(leaves[child], view.output)) if feature < 0 else {}
            depth = 0 if parent is None else parent.depth + 1
            split = (feature, None if set_words else threshold, bool(missing_left), gain)
            node = Node(tree, index, depth, parent, -1 if values else child, *split, cover, values)
            yield node
            if not values and depth != max_depth:
                pending += [(child + 1, node), (child, node)]

    def leaf_texts(self, leaf: Node) -> list[str]:
        """One text for each of the leaf's values, named if there are several."""
        return [
            (f"{one_line(self._outputs[output])}: " if len(leaf.values) > 1 else "") + f"{value:+.4g}"
            for output, value in leaf.values.items()
        ]

    def feature_name(self, split: Node) -> str:
        feature = self._features[split.feature]
        tokens = self._columns[feature.columns[0]].tokens
        token = tokens.shown(feature.keys[0]) if tokens and feature.kind == FeatureKind.has_token else ""
        return feature.name_pattern.format(*(self._names[column] for column in feature.columns), token=token)

    def categories(self, split: Node) -> list[str] | None:
        """All that a split by sets sends left. None for a split on a threshold."""
        return self._set(split, None)[1] if split.threshold is None else None

    def rule(self, split: Node) -> Rule:
        feature = self._features[split.feature]
        if split.threshold is None or (self._level_count(split) and not feature.is_plain):
            subject, texts, count, exception, exception_left = self._set(split, self._max_levels)
            texts = [
                f'"{text}"' if "," in text or not text or text != text.strip() else text for text in texts
            ]
            if count > len(texts):
                texts.append(f"and {count - len(texts)} more")
            operand = one_line("{" + ", ".join(texts) + "}")
            return Rule(one_line(subject), "in", "not in", operand, exception, exception_left)
        column = self._columns[feature.columns[0]] if feature.is_plain else None
        text, shown = round_cell(column, split.threshold)
        # A value equal to the rounded threshold must still go the way that the rule says.
        yes, no = ("<=", ">") if shown <= split.threshold else ("<", ">=")
        return Rule(one_line(self.feature_name(split)), yes, no, text, "missing", split.missing_left)

    def _level_count(self, split: Node) -> int:
        """Zero unless the split's feature reads just the levels of one column."""
        feature = self._features[split.feature]
        column, *others = feature.columns
        return 0 if others or feature.kind in TOKEN_KINDS else len(self._columns[column].levels)

    def _set(self, split: Node, most: int | None) -> tuple[str, list[str], int, str, bool]:
        """The subject, the first members that go left, their full count, the exception, and if that goes left."""
        tree, feature = self.trees[split.tree], self._features[split.feature]
        if levels := self._level_count(split):
            left = tree.goes_left(split.index, feature.evaluate(np.arange(-1.0, levels)))
            codes, position = np.flatnonzero(left[1:]), feature.columns[0]
            texts = [cell_text(self._columns[position], code) for code in codes[:most]]
            return self._names[position], texts, len(codes), "unseen", bool(left[0])
        labels = feature.code_labels
        texts = [
            labels[code] if labels else str(code)
            for code in tree.left_codes(split.index)
            if not labels or code < len(labels)
        ]
        return (
            self.feature_name(split),
            texts[:most],
            len(texts),
            "missing" if labels else "unseen",
            split.missing_left,
        )
