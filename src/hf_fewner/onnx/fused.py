"""BERT's layers as a graph of onnxruntime's fused operators, which computes what `encode_unpadded` does."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import nn

from ..runtime.encoder import has_bert_layers
from ..runtime.modeling import NERModel, head_outputs
from ..runtime.scores import PIECES, VIEWS, View
from ..runtime.windows import Window
from .layout import INPUTS, OUTPUT, VIEWS_INPUT, VIEWS_OUTPUT

_FUSED = frozenset(["BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention"])
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
_LARGEST_WEIGHT = 63  # with eight full bits, sums overflow on a CPU without VNNI
_GELU_DEPTH = 0.17  # how far below 0 it reaches

Value = str | np.ndarray | torch.Tensor  # the name of a node's output, or a constant
Peaks = dict[nn.Module, torch.Tensor]


def can_fuse(encoder: Any) -> bool:
    return has_bert_layers(encoder) and encoder.config.hidden_act == "gelu"


def input_peaks(model: NERModel, windows: list[Window]) -> Peaks:
    """For each layer that reads normalised states, the `[hidden]` greatest sizes of its inputs on these windows."""
    peaks: Peaks = {}

    def note(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peaks[layer] = inputs[0].abs().amax(dim=0).maximum(peaks.get(layer, torch.zeros(())))

    with ExitStack() as hooks:
        for layer in model.encoder.get_submodule("encoder.layer").children():
            for reader in map(layer.get_submodule, ("attention.self.query", "intermediate.dense")):
                hooks.enter_context(reader.register_forward_pre_hook(note))
        head_outputs(model, windows)
    return peaks


def fused_graph(encoder: Any, head: nn.Linear, peaks: Peaks | None, all_views: bool) -> ModelProto:
    """The graph from `INPUTS` to the head's `[words, width]` outputs: in int8 given `input_peaks`, or else in fp32.

    With `all_views` it also takes a `[4, words]` piece index, and gives the `[words, views, hidden]` states there.
    """
    graph, embeddings = _Graph(peaks), encoder.embeddings
    add, (input_ids, mask, word_index) = graph.add, INPUTS
    real = add("Reshape", mask, np.array([-1]))
    kept = add("Reshape", add("NonZero", real), np.array([1, -1]))  # [1, pieces], places in the flattened rows
    places = add("Sub", add("CumSum", real, np.array(0)), np.array(1))  # the reverse
    rows = add("Reshape", places, add("Shape", mask))
    lengths = add("Cast", add("ReduceSum", mask, np.array([1]), keepdims=0), to=TensorProto.INT32)

    ids = add("Gather", add("Reshape", input_ids, np.array([-1])), kept)
    columns = add("Mod", kept, add("Shape", mask, start=1))
    positions = embeddings.position_embeddings
    first = 0 if positions.padding_idx is None else positions.padding_idx + 1
    hidden = graph.norm(
        embeddings.LayerNorm,
        graph.look_up(embeddings.word_embeddings.weight, ids),
        add("Gather", positions.weight[first:], columns),
        embeddings.token_type_embeddings.weight[0],
    )  # [1, pieces, hidden]
    size = np.array([-1, encoder.config.hidden_size])
    layers, views = encoder.encoder.layer, []

    def view_of(view: View, states: str) -> str:
        pieces = (add("Gather", VIEWS_INPUT, np.array(list(PIECES).index(name))) for name in view.pieces)
        parts = [add("Gather", add("Reshape", states, size), add("Gather", places, own)) for own in pieces]
        return add("Mean", *parts) if len(parts) > 1 else parts[0]

    for depth, layer in enumerate(layers):
        views += [view_of(view, hidden) for view in VIEWS if all_views and view.layer(len(layers)) == depth]
        attention, mixing = layer.attention.self, layer.attention.output
        projections = attention.query, attention.key, attention.value
        padded = [add("Gather", add("Reshape", part, size), rows) for part in graph.products(hidden, *projections)]
        biases = torch.cat([projection.bias for projection in projections])
        context = add("MultiHeadAttention", *padded, biases, lengths, num_heads=attention.num_attention_heads)
        if layer is layers[-1]:
            kept = add("Unsqueeze", word_index, np.array([0]))
            hidden = add("Gather", hidden, add("Gather", places, word_index), axis=1)
        context = add("Gather", add("Reshape", context, size), kept)
        (mixed,) = graph.products(context, mixing.dense)
        hidden = graph.norm(mixing.LayerNorm, mixed, hidden, mixing.dense.bias)
        up, down = layer.intermediate.dense, layer.output.dense
        inner = add("BiasGelu", *graph.products(hidden, up), up.bias)
        (outer,) = graph.products(inner, down, after_gelu=True)
        hidden = graph.norm(layer.output.LayerNorm, outer, hidden, down.bias)
    hidden = add("Reshape", hidden, size)
    graph.declare_inputs(dict(zip(INPUTS, (["rows", "length"], ["rows", "length"], ["words"]), strict=True)))
    add("Gemm", hidden, head.weight, head.bias, transB=1)
    graph.name_output(OUTPUT, ["words", head.out_features])
    if all_views:
        graph.declare_inputs({VIEWS_INPUT: [len(PIECES), "words"]})
        add("Concat", *(add("Unsqueeze", view, np.array([1])) for view in (*views, hidden)), axis=1)
        graph.name_output(VIEWS_OUTPUT, ["words", len(VIEWS), encoder.config.hidden_size])
    return graph.model


class _Graph:
    def __init__(self, peaks: Peaks | None) -> None:
        self._peaks = peaks
        self.model = helper.make_model(helper.make_graph([], "tagger", [], []), opset_imports=_OPSETS, ir_version=8)

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        """Append a node, and give the name of its output."""
        nodes, domain = self.model.graph.node, "com.microsoft" if operator in _FUSED else None
        name = f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, list(map(self._name, inputs)), [name], domain=domain, **attributes))
        return name

    def norm(self, layer: nn.LayerNorm, values: str, residual: str, bias: torch.Tensor) -> str:
        # Not SkipLayerNormalization, which is slower. onnxruntime would make that of two Adds.
        total = self.add("Sum", values, residual, bias)
        return self.add("LayerNormalization", total, layer.weight, layer.bias, epsilon=layer.eps)

    def look_up(self, table: torch.Tensor, ids: str) -> str:
        if self._peaks is None:
            return self.add("Gather", table, ids)
        rows, scales = _quantised(table, 127)
        rounded = self.add("Cast", self.add("Gather", rows, ids), to=TensorProto.FLOAT)
        return self.add("Mul", rounded, self.add("Gather", scales[:, None], ids))

    def products(self, values: str, *layers: nn.Linear, after_gelu: bool = False) -> list[str]:
        """`[1, pieces, size]` values times each layer's weights. The operator that follows adds the bias."""
        add, all_weights = self.add, [layer.weight for layer in layers]
        if self._peaks is None:
            return [add("MatMul", values, weights.T) for weights in all_weights]
        if (peaks := self._peaks.get(layers[0])) is not None:
            # A few dimensions are far larger than the rest. As in SmoothQuant, the weights take over half of that.
            excess = (peaks / peaks.median()).clamp(min=1).sqrt()
            values, all_weights = add("Mul", values, 1 / excess), [weights * excess for weights in all_weights]
        rounded, scale, zero = self._to_bytes(values, after_gelu)
        results = []
        for weights, scales in (_quantised(weights, _LARGEST_WEIGHT) for weights in all_weights):
            product = add("MatMulIntegerToFloat", rounded, weights.T, np.array(1, np.float32), scales, zero)
            results.append(add("Mul", product, scale))
        return results

    def _to_bytes(self, values: str, after_gelu: bool) -> tuple[str, str, np.ndarray]:
        """`[1, pieces, size]` values as bytes, their `[1, pieces, 1]` scales, and the byte that stands for 0.

        With one scale for a whole batch, outliers would coarsen all pieces, and a text would depend on its neighbours.
        """
        add, zero = self.add, np.array(16 if after_gelu else 128, np.uint8)
        depth: Value = np.array(_GELU_DEPTH, np.float32)
        if not after_gelu:
            depth = add("Neg", add("ReduceMin", values, axes=[2]))
        above = add("Div", add("ReduceMax", values, axes=[2]), np.array(255 - zero, np.float32))
        scale = add("Max", above, add("Div", depth, zero.astype(np.float32)), np.array(1e-12, np.float32))
        flat = add("Reshape", scale, np.array([-1]))
        return add("QuantizeLinear", values, flat, add("Expand", zero, add("Shape", flat)), axis=1), scale, zero

    def declare_inputs(self, shapes: dict[str, list[Any]]) -> None:
        for name, shape in shapes.items():
            self.model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, shape))

    def name_output(self, name: str, shape: list[Any]) -> None:
        """Make the last node's output one of the graph's."""
        self.model.graph.node[-1].output[0] = name
        self.model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        constants = self.model.graph.initializer
        array = value.detach().numpy() if isinstance(value, torch.Tensor) else value
        constants.append(numpy_helper.from_array(array, f"constant_{len(constants)}"))
        return constants[-1].name


def _quantised(weights: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`[rows, size]` weights as integers up to `largest`, and the `[rows]` scales that restore them."""
    scales = weights.abs().amax(dim=1).clamp(min=1e-12) / largest
    return (weights / scales[:, None]).round().to(torch.int8), scales
