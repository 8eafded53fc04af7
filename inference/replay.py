"""CUDA graphs. A study is hundreds of short kernels, which take longer to launch than to run."""

from collections.abc import Callable

import torch
from torch import Tensor

Work = Callable[[Tensor], list[Tensor]]


def replayed(work: Work, example: Tensor) -> Work:
    """The same work for inputs shaped like the example. On CUDA it is recorded once."""
    if not example.is_cuda:
        return work
    recorded_input = example.clone()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work(recorded_input)  # cuDNN and cuBLAS choose kernels on a first run, unfit for recording.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        recorded_outputs = work(recorded_input)

    def replay(given: Tensor) -> list[Tensor]:
        recorded_input.copy_(given)
        graph.replay()
        return [output.clone() for output in recorded_outputs]

    return replay
