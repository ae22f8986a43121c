"""Models from other libraries, and models for other runtimes."""

from typing import TYPE_CHECKING

from boscage._extras import needing
from boscage._model.model import Model
from boscage.interop._convert import import_model

if TYPE_CHECKING:
    import onnx

__all__ = ["import_model", "to_onnx"]


def to_onnx(model: Model, offset: bool = False) -> "onnx.ModelProto":
    """The model as an ONNX graph. docs/deploying.md describes its inputs and outputs."""
    with needing("onnx", "to_onnx"):
        from boscage.interop._onnx import export

    return export(model, offset)
