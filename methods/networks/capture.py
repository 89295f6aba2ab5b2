"""Running a training step on a GPU as one captured graph, which spares its thousand launches."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def captured(step: Callable[[], None], state: Callable[[], Sequence[Tensor]]) -> Callable[[], None]:
    """Return a function that repeats `step`. The tensors of `state` are left as they were.

    A capture needs a trial step before it, which compiles and allocates. Tensors that `state`
    lists only after the trial are an optimiser's, and start from zero.
    """
    before = {tensor.data_ptr(): tensor.detach().clone() for tensor in state()}
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            step()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            step()
    finally:
        torch.cuda.synchronize()
        for tensor in state():
            tensor.detach().copy_(before.get(tensor.data_ptr(), torch.zeros(())))
    return graph.replay
