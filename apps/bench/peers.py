"""The same networks in ONNX Runtime and in PyTorch, on one thread."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import onnxruntime
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .models import Floats, Model
from .timing import Implementation

torch.set_num_threads(1)
torch.set_flush_denormal(True)  # Applies to the whole thread. avrflow's runtime does the same.

# Both peers have separate 1D and 2D convolution kernels, and either may be faster.
# In 2D, a signal has height 1.
RANKS = (1, 2)


def load_onnx_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def create_onnx_session(model: Model, rank: int) -> onnxruntime.InferenceSession:
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def add_constant(value: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(value, f"c{len(constants)}"))
        return constants[-1].name

    def add_node(operator: str, *inputs: str, **attributes: Sequence[int]) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    x, height_dims = "x", [1] * (rank - 1)
    for layer, kernel, bias in model:
        kernel = kernel.reshape(*kernel.shape[:2], *height_dims, -1)
        steps = {
            "strides": [*height_dims, layer.stride],
            "dilations": [*height_dims, layer.dilation],
        }
        y = add_node("Conv", x, add_constant(kernel), add_constant(bias), **steps)
        y = add_node({"relu": "Relu", "tanh": "Tanh", "logistic": "Sigmoid"}[layer.activation], y)
        if layer.residual:
            residual_slice = layer.residual_slice
            start_end_axis = (
                add_constant(np.array([n])) for n in (residual_slice.start, residual_slice.stop, -1)
            )
            y = add_node("Add", y, add_node("Slice", x, *start_end_axis))
        x = y
    source = helper.make_tensor_value_info(
        "x", TensorProto.FLOAT, [1, model.inputs, *height_dims, None]
    )
    result = helper.make_tensor_value_info(x, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, model.name, [source], [result], constants)
    proto = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    return load_onnx_session(proto.SerializeToString())


class TorchNetwork(torch.nn.Module):
    def __init__(self, model: Model, rank: int) -> None:
        super().__init__()
        self.layers, self.rank = model.layers, rank
        self.kernels = torch.nn.ParameterList(
            self.create_tensor(kernel) for kernel in model.kernels
        )
        self.biases = torch.nn.ParameterList(torch.tensor(bias) for bias in model.biases)
        self.steps = list(zip(self.layers, self.kernels, self.biases, strict=True))

    def create_tensor(self, values: Floats) -> torch.Tensor:
        """Converts a batch of signals to this network's memory layout."""
        x = torch.tensor(values)
        return x if self.rank == 1 else x[:, :, None].contiguous(memory_format=torch.channels_last)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        convolve = torch.conv1d if self.rank == 1 else torch.conv2d
        activations = {"relu": torch.relu_, "tanh": torch.tanh_, "logistic": torch.sigmoid_}
        height_dims = [1] * (self.rank - 1)
        for layer, kernel, bias in self.steps:
            y = convolve(
                x, kernel, bias, [*height_dims, layer.stride], 0, [*height_dims, layer.dilation]
            )
            y = activations[layer.activation](y)
            x = y + x[..., layer.residual_slice] if layer.residual else y
        return x


def split_into_blocks(model: Model, signal: Floats, samples: int, block: int) -> list[Floats]:
    """Returns batches of size 1. The peers are stateless, so each block includes its context."""
    block -= block % model.stride
    return [
        np.ascontiguousarray(signal[None, :, start : start + model.get_input_length(block)])
        for start in range(0, samples, block)
    ]


def concatenate_outputs(outputs: Sequence[Floats]) -> Floats:
    return np.concatenate([np.asarray(y).reshape(y.shape[1], -1) for y in outputs], axis=1)


def create_blockwise_run(
    name: str, block: int, network: Callable, inputs: Sequence
) -> Implementation:
    """The blocks are split before the timing, and concatenated after it."""
    return Implementation(
        f"{name} in blocks of {block}", lambda: [network(x) for x in inputs], concatenate_outputs
    )


def create_onnx_runtime_variants(
    model: Model, signal: Floats, samples: int, blocks: list[int]
) -> Iterator[Implementation]:
    for rank in RANKS:
        session = create_onnx_session(model, rank)
        for block in blocks:
            parts = split_into_blocks(model, signal, samples, block)
            feeds = [{"x": x if rank == 1 else x[:, :, None]} for x in parts]
            yield create_blockwise_run(
                f"ONNX Runtime ({rank}D)", block, lambda x, s=session: s.run(None, x)[0], feeds
            )


def create_pytorch_variants(
    model: Model, signal: Floats, samples: int, blocks: list[int]
) -> Iterator[Implementation]:
    for rank in RANKS:
        network = TorchNetwork(model, rank).requires_grad_(False)
        for block in blocks:
            tensors = [
                network.create_tensor(x) for x in split_into_blocks(model, signal, samples, block)
            ]
            yield create_blockwise_run(f"PyTorch ({rank}D)", block, network.forward, tensors)
