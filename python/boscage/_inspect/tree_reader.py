"""A model's trees in the user's terms: nodes, and rules about columns and categories."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boscage._inspect.display import cell_text, one_line, output_names, round_cell
from boscage._kinds import FeatureKind
from boscage._model.model import Model
from boscage._tables.columns import Column

# Names are in the order of FeatureKind.
_FEATURE_NAMES = (
    "{}",
    "{}",
    "statistic({})",
    "statistic({}, {})",
    "{} + {}",
    "{} - {}",
    "{} * {}",
    "{} / {}",
)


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
    position: int  # in the forest's node arrays
    left: int  # the right child is the next node; -1 in a leaf
    cover: float
    values: dict[int, float]  # by output; empty in a split

    @property
    def is_left(self) -> bool:
        return self.parent is not None and self.parent.left == self.index


def _starts(counts: NDArray[Any]) -> list[int]:
    return (np.cumsum(counts, dtype=np.int64) - counts).tolist()


class TreeReader:
    """Reads a forest's flat arrays with the names of its columns, categories and classes."""

    def __init__(self, model: Model, max_levels: int = 8) -> None:
        if max_levels < 1:
            raise ValueError(f"max_levels must be 1 or more, not {max_levels}")
        arrays = model.forest.arrays()
        # An item of a memoryview is a Python number, which is several times faster to work with than numpy's.
        self.arrays: dict[str, Any] = {name: array.data for name, array in arrays.items()}
        self._outputs = [name if model.labels is None else f"class {name}" for name in output_names(model)]
        self._columns = model.schema.columns
        self._names = model.schema.display_names
        self._max_levels = max_levels
        self._node_starts = _starts(arrays["tree_node_count"])
        self._leaf_starts = _starts((arrays["tree_node_count"] + 1) // 2 * arrays["tree_width"])
        self._set_starts = _starts(arrays["tree_set_count"])
        self._lookup_starts = _starts(arrays["feature_value_count"])

    def select(self, trees: int | Iterable[int] | None) -> list[int]:
        count = len(self._node_starts)
        if trees is None:
            return list(range(count))
        chosen = [operator.index(tree) for tree in (trees if isinstance(trees, Iterable) else [trees])]
        for tree in chosen:
            if not -count <= tree < count:
                raise IndexError(f"there is no tree {tree}: the model has {count} trees")
        return [tree % count for tree in chosen]

    def title(self, tree: int) -> str:
        is_one_of_several = len(self._outputs) > 1 and self.arrays["tree_width"][tree] == 1
        output = f", {self._outputs[self.arrays['tree_output'][tree]]}" if is_one_of_several else ""
        return one_line(f"tree {tree} (round {self.arrays['tree_round'][tree]}{output})")

    def walk(self, tree: int, max_depth: int | None = None) -> Iterator[Node]:
        """Yields a node, then those to its left, then those to its right."""
        if max_depth is not None and max_depth < 0:
            raise ValueError(f"max_depth must be None, 0 or more, not {max_depth}")
        arrays = self.arrays
        output, width = arrays["tree_output"][tree], arrays["tree_width"][tree]
        pending: list[tuple[int, Node | None]] = [(0, None)]
        while pending:
            index, parent = pending.pop()
            position = self._node_starts[tree] + index
            child, values = arrays["node_child"][position], {}
            if arrays["node_feature"][position] < 0:
                start = self._leaf_starts[tree] + child * width
                values = dict(enumerate(arrays["leaf_values"][start : start + width], output))
                child = -1
            depth = 0 if parent is None else parent.depth + 1
            node = Node(tree, index, depth, parent, position, child, arrays["node_cover"][position], values)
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
        feature = self.arrays["node_feature"][split.position]
        names = (self._names[self.arrays[key][feature]] for key in ("feature_column", "feature_other"))
        return _FEATURE_NAMES[self.arrays["feature_kind"][feature]].format(*names)

    def categories(self, split: Node) -> list[str] | None:
        """All the levels that a category split sends left. None for a split on a threshold."""
        if self.arrays["node_set_words"][split.position] == 0:
            return None
        column = self._columns[self.arrays["feature_column"][self.arrays["node_feature"][split.position]]]
        return [cell_text(column, code) for code in self._codes_in_set(split, column)]

    def rule(self, split: Node) -> Rule:
        arrays = self.arrays
        feature = arrays["node_feature"][split.position]
        kind, index = arrays["feature_kind"][feature], arrays["feature_column"][feature]
        threshold = arrays["node_threshold"][split.position]
        missing_left = bool(arrays["node_missing_left"][split.position])
        if kind == FeatureKind.category:
            return self._set_rule(index, self._codes_in_set(split, self._columns[index]), missing_left)
        if kind == FeatureKind.lookup:
            start = self._lookup_starts[feature]
            values = arrays["feature_values"][start : start + arrays["feature_value_count"][feature]]
            values = np.append(values, arrays["feature_fallback"][feature])
            left = np.where(np.isnan(values), missing_left, values <= threshold)
            return self._set_rule(index, np.flatnonzero(left[:-1]), bool(left[-1]))
        text, shown = round_cell(self._columns[index] if kind == FeatureKind.numeric else None, threshold)
        # A value equal to the rounded threshold must still go the way that the rule says.
        yes, no = ("<=", ">") if shown <= threshold else ("<", ">=")
        return Rule(one_line(self.feature_name(split)), yes, no, text, "missing", missing_left)

    def _codes_in_set(self, split: Node, column: Column) -> NDArray[np.intp]:
        start = self._set_starts[split.tree] + self.arrays["node_set_start"][split.position]
        words = self.arrays["sets"][start : start + self.arrays["node_set_words"][split.position]]
        bits = np.unpackbits(np.asarray(words, "<u4").view(np.uint8), bitorder="little")
        return np.flatnonzero(bits[: len(column.levels) or None])

    def _set_rule(self, index: int, codes: NDArray[np.intp], unseen_left: bool) -> Rule:
        texts = [cell_text(self._columns[index], code) for code in codes[: self._max_levels]]
        texts = [f'"{text}"' if "," in text or not text or text != text.strip() else text for text in texts]
        if len(codes) > len(texts):
            texts.append(f"and {len(codes) - len(texts)} more")
        operand = one_line("{" + ", ".join(texts) + "}")
        return Rule(one_line(self._names[index]), "in", "not in", operand, "unseen", unseen_left)
