"""Writing an ONNX graph with Python's operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from coseg.files import Array

OPSETS = {"": 20, "com.microsoft": 1}  # the second holds ONNX Runtime's fused operators
IR_VERSION = 9  # that of opset 20; onnx would write its newest, which an older ONNX Runtime refuses


@dataclass(frozen=True)
class Tensor:
    """A value in a graph."""

    graph: Graph
    name: str
    step: float | None = None  # between its values, if they have been rounded to 8 bits

    def op(self, kind: str, *others: Operand | None, **attributes: Any) -> Tensor:
        """Apply the ONNX operator `kind`, with this tensor as its first input."""
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Operand) -> Tensor:
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.op("Div", other)

    def __matmul__(self, other: Operand) -> Tensor:
        return self.op("MatMul", other)

    def reshape(self, *shape: int | Tensor) -> Tensor:
        """As in NumPy, but 0 keeps an axis's length."""
        return self.op("Reshape", self.graph.shape(*shape))

    def transpose(self, *axes: int) -> Tensor:
        return self.op("Transpose", perm=axes)

    def floats(self) -> Tensor:
        return self.op("Cast", to=onnx.TensorProto.FLOAT)

    def repeat(self, batch: Tensor) -> Tensor:
        """(1, tokens, channels) as (batch, tokens, channels)."""
        return self.op("Expand", self.graph.shape(batch, 1, 1))

    def length(self, axis: int) -> Tensor:
        return self.op("Shape", start=axis, end=axis + 1)

    def slice(self, axis: int, start: int, stop: int = 2**31) -> Tensor:
        return self.op("Slice", [start], [stop], [axis])

    def take(self, indices: Operand, axis: int) -> Tensor:
        return self.op("Gather", indices, axis=axis)


Operand = Tensor | Array | float | list[int] | list[float]


class Graph:
    """A graph that is being written. With `int8`, the blocks write products of 8-bit numbers."""

    def __init__(self, int8: bool, extremes: Sequence[Array] = ()) -> None:
        """`extremes` are what calibration found for the `observed` activations of the same network in floats."""
        self.int8 = int8
        self.extremes = extremes
        self.observed: list[tuple[Tensor, bool]] = []
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        self.model = helper.make_model(onnx.GraphProto(name="coseg"), opset_imports=opsets, ir_version=IR_VERSION)

    def input(self, name: str, dtype: type, *shape: int | None) -> Tensor:
        """Declare the next input. An axis of None may have any length."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.model.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return Tensor(self, name)

    def tensor(self, value: Operand) -> Tensor:
        """`value` in the graph; floats become float32, and Python's integers int64."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(np.float32, copy=False)
        constants = self.model.graph.initializer
        constants.append(numpy_helper.from_array(array, f"constant{len(constants)}"))
        return Tensor(self, constants[-1].name)

    def ops(self, kind: str, outputs: int, *inputs: Operand | None, **attributes: Any) -> list[Tensor]:
        """Add an operator with several outputs. `kind` may start with a domain and a dot."""
        domain, _, operator = kind.rpartition(".")
        nodes = self.model.graph.node
        sources = ["" if value is None else self.tensor(value).name for value in inputs]
        names = [f"{operator}{len(nodes)}_{place}" for place in range(outputs)]
        nodes.append(helper.make_node(operator, sources, names, names[0], domain=domain, **attributes))
        return [Tensor(self, name) for name in names]

    def op(self, kind: str, *inputs: Operand | None, **attributes: Any) -> Tensor:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def shape(self, *lengths: int | Tensor) -> Tensor:
        return self.op("Concat", *([length] if isinstance(length, int) else length for length in lengths), axis=0)

    def observe(self, x: Tensor, by_channel: bool) -> Array | None:
        """The lowest and highest value of `x`, or of each channel of its last axis, if the graph is calibrated."""
        self.observed.append((x, by_channel))
        return self.extremes[len(self.observed) - 1] if self.extremes else None

    def serialise(self, *outputs: Tensor) -> bytes:
        """Finish the graph with these float32 outputs."""
        for output in outputs:
            self.model.graph.output.append(helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, None))
        return bytes(self.model.SerializeToString())
