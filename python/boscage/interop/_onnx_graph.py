"""A small builder for ONNX graphs."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

ML = "ai.onnx.ml"
CONTRIB = "com.microsoft"  # onnxruntime's own operators


class Graph:
    """Values are known by name. Column names are reserved first, so that nothing else takes one."""

    def __init__(self) -> None:
        self._names = {""}  # ONNX reads the empty name as an absent value
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._declared: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[bytes, onnx.TensorProto] = {}

    def _claim(self, name: str) -> str:
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def input(self, name: str, dtype: Any, *row_shape: int | str) -> str:
        self._inputs.append(_describe(self._claim(name), dtype, row_shape))
        return self._inputs[-1].name

    def output(self, name: str, value: str, dtype: Any, *row_shape: int) -> None:
        self._outputs.append(_describe(self._claim(name), dtype, row_shape))
        self._nodes.append(helper.make_node("Identity", [value], [self._outputs[-1].name]))

    def declare_matrix(self, value: str, element_type: int) -> None:
        """For the result of an operator that ONNX does not know, at which its checker would fail."""
        self._declared.append(helper.make_tensor_value_info(value, element_type, [None, None]))

    def apply(
        self, operator: str, *operands: Any, domain: str = "", results: int = 1, **attributes: Any
    ) -> str:
        """Names the first result. Operands that are not names become constants, and array attributes tensors."""
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        names = [self._claim(f"{operator}_{len(self._nodes)}_{place}") for place in range(results)]
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names[0]

    def sibling(self, first: str, place: int) -> str:
        """Another result of the operator that gave `first`."""
        return str(next(node for node in reversed(self._nodes) if node.output[0] == first).output[place])

    def look_up(self, key: str, keys: NDArray[Any], values: Any, default: float) -> str:
        """The result is int64 or float64, as `default` is. There must be at least one key."""
        dtype = np.int64 if isinstance(default, int) else np.float64
        return self.apply(
            "LabelEncoder",
            key,
            domain=ML,
            keys_tensor=keys,
            values_tensor=np.asarray(values, dtype),
            default_tensor=np.array([default], dtype),
        )

    def scan(self, matrices: str, function: Callable[[str], str]) -> str:
        """Stacks what `function` gives for each float64 matrix of a stack."""
        outer, self._nodes = self._nodes, []
        given = self._claim("matrix")
        inputs, outputs = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, [None, None])]
            for name in (given, function(given))
        )
        body, self._nodes = helper.make_graph(self._nodes, given, inputs, outputs), outer
        return self.apply("Scan", matrices, body=body, num_scan_inputs=1)

    def _constant(self, value: Any) -> str:
        """Equal constants are one, which lets a runtime see that the nodes on them repeat each other too."""
        tensor = numpy_helper.from_array(np.asarray(value))
        tensor = self._constants.setdefault(tensor.SerializeToString(), tensor)
        tensor.name = tensor.name or self._claim(f"constant_{len(self._constants)}")
        return str(tensor.name)

    def model(self) -> onnx.ModelProto:
        constants = list(self._constants.values())
        graph = helper.make_graph(
            self._nodes, "boscage", self._inputs, self._outputs, constants, value_info=self._declared
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)]
        opsets += [helper.make_opsetid(CONTRIB, 1)] * any(node.domain == CONTRIB for node in self._nodes)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10, producer_name="boscage")


def _describe(name: str, dtype: Any, row_shape: Iterable[int | str]) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["rows", *row_shape])
