"""What `torch.compile` calls."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.schemas import ViewAndMutationMeta
from torch._higher_order_ops.wrap import tag_activation_checkpoint
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule

from .. import _core
from .._compiler import Options, _options
from .._explanation import Explanation
from .aliasing import guard_aliasing
from .attention import spell_out_attention
from .cells import spell_out_cell
from .constants import find_literals, fold
from .crossing import divide
from .decompositions import decompositions
from .freezing import freeze
from .graph import rewrite
from .inplace import write_in_place
from .lowering import Constants
from .mending import join_halves, keep_strides, spell_out_fma
from .reroll import reroll
from .saved import copy_what_may_change
from .scans import adapt_scan, spell_out_associative_scans
from .simplify import simplify, untranspose_gradients
from .targets import Targets
from .writer import Boxed


def _prepare(root: GraphModule) -> None:
    """Rewrites Dynamo's graph. A checkpoint or a branch is a module of its own."""
    checkpointed: set[torch.nn.Module] = set()
    for module in list(root.modules()):
        if isinstance(module, GraphModule):
            for node in module.graph.nodes:
                spell_out_attention(node)
                spell_out_cell(node)
                keep_strides(node)
                spell_out_fma(node)
                join_halves(node)
                adapt_scan(node)
                if node.target is tag_activation_checkpoint:
                    checkpointed.update(module.get_submodule(node.args[0].target).modules())
            spell_out_associative_scans(module)
            # PyTorch cannot trace a scan under a checkpoint.
            if module not in checkpointed:
                reroll(module)
            module.recompile()


class Compiler:
    """Compiles the graphs that AOTAutograd makes of one of Dynamo's."""

    def __init__(self, options: Options, explanation: Explanation) -> None:
        keys = {"cache": True, **options}
        self.freezes = keys.pop("freeze", False)
        self.explanation = explanation
        if not isinstance(self.freezes, bool):
            raise _core.CompileError(f"freeze must be True or False, but is {self.freezes!r}")
        # Any one of the kernels may meet it.
        self.required = keys.pop("require", None)
        if self.required is not None:
            _options(None, {"require": self.required}, "cpu", None)
        self.targets = Targets(keys)
        self._mutated: list[bool] = []
        """Whether the graph writes to each of AOTAutograd's inputs."""

    def compile(self, module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
        _prepare(module)
        function = aot_autograd(
            fw_compiler=self._compile_forward,
            bw_compiler=self._compile_backward,
            inference_compiler=self._compile_for_inference,
            decompositions=decompositions(),
            partition_fn=divide,
        )(module, examples)
        return guard_aliasing(function, module, examples, self._mutated)

    def _read_facts(self) -> ViewAndMutationMeta:
        facts = torch._guards.TracingContext.get().fw_metadata
        assert facts
        self._mutated = [x.mutates_data for x in facts.input_info]
        return facts

    def _compile_forward(self, module: GraphModule, _: object) -> Boxed:
        facts = self._read_facts()
        copy_what_may_change(module.graph, facts)
        simplify(module.graph)
        return self._rewrite(module, {}, facts.num_forward)

    def _compile_backward(self, module: GraphModule, _: object) -> Boxed:
        simplify(module.graph)
        untranspose_gradients(module.graph)
        return self._rewrite(module, {}, is_backward=True)

    def _compile_for_inference(self, module: GraphModule, _: object) -> Boxed:
        facts = self._read_facts()
        simplify(module.graph)
        if facts.mutated_inp_runtime_indices and not facts.tokens:
            write_in_place(module.graph, facts)
        frozen = [n for n in facts.static_input_indices if not facts.input_info[n].mutates_data]
        if self.freezes and frozen:
            return freeze(module.graph, frozen, partial(self._rewrite, module))
        return self._rewrite(module, {})

    def _rewrite(
        self,
        module: GraphModule,
        weights: Constants,
        returned: int | None = None,
        is_backward: bool = False,
    ) -> Boxed:
        with unset_fake_temporarily(), torch.no_grad():
            constants = find_literals(module) | fold(module, weights)
            program = rewrite(
                module, constants, self.targets, self.explanation, returned, is_backward
            )
        if self.required and all(x.subject != self.required for x in self.explanation.derived):
            reasons = (x for x in self.explanation.declined if x.subject == self.required)
            lines = [f"{x.place}: {x.text}" for x in dict.fromkeys(reasons)]
            raise _core.CompileError(
                "\n  ".join([f"{self.required} is required, but did not fire", *lines])
            )
        return program.link()


def compile_graph(
    module: GraphModule,
    examples: Sequence[Any],
    *,
    options: Options | None = None,
    mode: str | None = None,
    explanation: Explanation | None = None,
    **_: object,
) -> Callable[..., Any]:
    if mode:
        raise _core.CompileError(f"refold has options, but no mode such as {mode!r}")
    return Compiler(options or {}, explanation or Explanation()).compile(module, examples)


def explain(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    options: Options | None,
) -> Explanation:
    explanation = Explanation()
    backend = partial(compile_graph, options=options, explanation=explanation)
    # Dynamo limits how often it compiles a function, and later versions can count these apart.
    apart = dict.fromkeys({"isolate_recompiles"} & {*signature(torch.compile).parameters}, True)
    with (
        torch._dynamo.config.patch(recompile_limit=sys.maxsize),
        torch._functorch.config.patch(force_non_lazy_backward_lowering=True),
    ):
        torch.compile(function, backend=backend, **apart)(*args, **kwargs)
    return explanation
