"""The int8 ONNX graphs that a CPU runs, built once from the weights."""

import logging
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import platformdirs

from coseg.errors import CosegError
from coseg.files import digest, replacing
from coseg.models.store import FILES, NETWORKS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when ONNX Runtime is imported

GRAPH_VERSION = 1
OPSET = 20
IMAGE_AXES = {"images": {1: "height", 2: "width"}}
AXES: dict[str, dict[str, dict[int, str]]] = {
    "detector": {"image": {}, "positions": {}},
    "describer": IMAGE_AXES,
    "encoder": IMAGE_AXES,
    "decoder": {
        **{name: {2: f"{name}_height", 3: f"{name}_width"} for name in ("fine", "middle", "coarse")},
        **{name: {1: "points"} for name in ("points", "labels")},
    },
    "memoriser": {name: {2: f"{name}_height", 3: f"{name}_width"} for name in ("coarse", "mask")},
    "recaller": {
        **{name: {0: "queries"} for name in ("queries", "query_places")},
        **{name: {0: "memories"} for name in ("values", "keys", "key_places", "ages")},
    },
}
# DINOv2's register tokens are huge here. Rounding this one product takes the cosine to the
# exact features from 0.99 down to 0.96.
KEPT_EXACT = "layer.4/mlp/fc2"


def weights_key(name: str, models: Path) -> str:
    """Tells one set of weights from another by samples, since hashing them whole would slow every start."""
    with (NETWORKS[name].folder(models) / FILES[1]).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        samples = [(file.seek(size * part // 64), file.read(256)) for part in range(64)]
    return digest(GRAPH_VERSION, size, samples)


def graph_path(name: str, models: Path) -> Path:
    """Beside the weights, so that a copied folder is complete; in the user's cache if that is read-only."""
    path = models / "graphs" / f"{name}-{weights_key(name, models)}.onnx"
    usable = path.exists() or os.access(models, os.W_OK)
    return path if usable else platformdirs.user_cache_path("coseg") / "graphs" / path.name


def missing_graphs(models: Path) -> list[str]:
    return [name for name in NETWORKS if not graph_path(name, models).exists()]


def build_graphs(models: Path) -> None:
    import onnx
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    from coseg.models import modules

    torch.onnx.utils.register_custom_op_symbolic("aten::_upsample_bicubic2d_aa", _smooth_bicubic, OPSET)
    logging.disable(logging.WARNING)
    for name in missing_graphs(models):
        if name == "detector":
            with replacing(graph_path(name, models)) as scratch:
                scratch.write_bytes(_detector(models))
            continue
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            exact = Path(folder) / "exact.onnx"
            module = modules.load(name, NETWORKS[name].folder(models))
            torch.onnx.export(
                module,
                modules.example_inputs(name),
                exact,
                dynamo=False,
                opset_version=OPSET,
                input_names=list(AXES[name]),
                dynamic_axes=AXES[name],
            )
            graph = onnx.load(exact)
            with replacing(graph_path(name, models)) as scratch:
                quantize_dynamic(
                    exact,
                    scratch,
                    op_types_to_quantize=["MatMul"],
                    nodes_to_exclude=[node.name for node in graph.graph.node if KEPT_EXACT in node.name],
                    weight_type=QuantType.QInt8,
                    per_channel=True,
                    reduce_range=True,  # full-range products overflow on x86 CPUs without VNNI
                )


def _detector(models: Path) -> bytes:
    from coseg.models.architectures.detr import detector
    from coseg.models.builder import Graph
    from coseg.models.calibration import activation_ranges
    from coseg.models.weights import read_weights

    weights = read_weights(NETWORKS["detector"].folder(models) / FILES[1])
    exact = Graph(int8=False)
    detector(exact, weights)
    graph = Graph(int8=True, ranges=activation_ranges(exact))
    return graph.serialise(*detector(graph, weights))


def _smooth_bicubic(graph: Any, image: Any, size: Any, *_: Any) -> Any:
    """torch's antialiased bicubic resize in ONNX, which the exporter lacks; DINOv2 resizes its positions with it."""
    import torch

    leading = graph.op("Gather", graph.op("Shape", image), graph.op("Constant", value_t=torch.tensor([0, 1])))
    unset = graph.op("Constant", value_t=torch.tensor([]))
    shape = graph.op("Concat", leading, size, axis_i=0)
    return graph.op(
        "Resize", image, unset, unset, shape, mode_s="cubic", antialias_i=1, cubic_coeff_a_f=-0.5, exclude_outside_i=1
    )


def open_graph(name: str, models: Path, threads: int, shape: tuple[int, ...] | None) -> Any:
    """A session, fixed to one (height, width) if `shape` is given, which folds its position embedding."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for axis, length in zip(("height", "width"), shape or (), strict=False):
        options.add_free_dimension_override_by_name(axis, length)
    path = graph_path(name, models)
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise CosegError(f"{path} cannot be loaded; delete it and it will be built again") from error
