"""Replaying work on an NVIDIA GPU as one CUDA graph, which saves launching each kernel."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

_KEPT = 24

_T = TypeVar("_T")


class _Graph(Generic[_T]):
    def __init__(self, work: Callable[[_T], Tensor], inputs: _T) -> None:
        # The graph holds addresses, so everything that it reads must live as long as it does.
        self._work, self._inputs = work, tree_map_only(Tensor, Tensor.clone, inputs)
        work(self._inputs)  # Libraries load their kernels on first use, which can't be captured.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._output = work(self._inputs)

    def __call__(self, inputs: _T) -> Tensor:
        for own, given in zip(tree_leaves(self._inputs), tree_leaves(inputs), strict=True):
            if own is not None:
                own.copy_(given)
        self._graph.replay()
        return self._output.clone()


class Graphs:
    """The graphs that were used last, by what they do and the shapes that they take."""

    def __init__(self) -> None:
        self._graphs: dict[Hashable, Callable[..., Tensor]] = {}

    def run(self, name: Hashable, work: Callable[[_T], Tensor], inputs: _T) -> Tensor:
        """`work(inputs)`, where the `name` tells all else that the work depends on."""
        key = name, *(leaf is not None and leaf.shape for leaf in tree_leaves(inputs))
        self._graphs[key] = graph = self._graphs.pop(key, None) or _Graph(work, inputs)
        if len(self._graphs) > _KEPT:
            del self._graphs[next(iter(self._graphs))]
        return graph(inputs)
