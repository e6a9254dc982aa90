"""What a figure was measured on, and what that can do."""

import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch


def device_name(device: str | None = None) -> str:
    """By default, that of the device which a fit would choose."""
    if device == "cuda" or (device is None and torch.cuda.is_available()):
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    pattern = r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)"
    match = re.search(pattern, info.read_text()) if info.exists() else None
    # A virtual machine gives every generation the same name.
    name = f"{match[3]} (family {match[1]}, model {match[2]})" if match else platform.processor()
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()}"


def has_vnni() -> bool:
    """Whether the CPU has instructions for int8 products. Only Linux tells."""
    return Path("/proc/cpuinfo").exists() and "vnni" in Path("/proc/cpuinfo").read_text()


def product_rate(device: str, dtype: torch.dtype) -> float:
    """Operations a second in the best of several matrix products of the shape of a base encoder's widest."""
    rows = 32768 if device == "cuda" else 2048
    values, weights = (torch.randn(size, 768, device=device).to(dtype) for size in (rows, 3072))
    product, times = _int8_product(values, weights) if dtype == torch.int8 else lambda: values @ weights.T, []
    for _ in range(12):
        start = time.perf_counter()
        product()[0, 0].item()  # reading a value waits for a GPU
        times.append(time.perf_counter() - start)
    return 2 * rows * 768 * 3072 / min(times)


def _int8_product(values: torch.Tensor, weights: torch.Tensor) -> Callable:
    """By onnxruntime, as in an export."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["values", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("values", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(weights.T.numpy(), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    session, inputs = onnxruntime.InferenceSession(model.SerializeToString()), {"values": values.byte().numpy()}
    return lambda: session.run(None, inputs)[0]
