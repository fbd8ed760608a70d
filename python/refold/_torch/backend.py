"""What `torch.compile` calls."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.schemas import ViewAndMutationMeta
from torch._higher_order_ops.wrap import tag_activation_checkpoint
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import Graph, GraphModule, Node

from .. import _core
from .._compiler import Options, _options, is_on
from .._explanation import Explanation
from .aliasing import guard_aliasing
from .attention import spell_out_attention
from .cells import spell_out_cell
from .constants import find_literals
from .crossing import divide
from .decoding import fix_packed_widths
from .decompositions import decompositions
from .epilogue import add_epilogue, count_writes
from .freezing import find_weights, mark_weights
from .graph import rewrite
from .hints import note_widths
from .inplace import write_in_place
from .mending import join_halves, keep_strides, spell_out_fma
from .programs import find_or_write
from .reroll import reroll
from .saved import copy_what_may_change
from .scans import adapt_scan, spell_out_associative_scans
from .simplify import simplify, untranspose_gradients
from .targets import Targets
from .tracing import Trace, trace
from .writer import Boxed, Program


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


def _tidy(module: GraphModule, changed: Mapping[int, bool]) -> None:
    """Rewrites an ATen graph for inference."""
    fix_packed_widths(module.graph.nodes)
    simplify(module.graph)
    if changed:
        write_in_place(module.graph, changed)


def _is_weight(placeholder: Node) -> bool:
    return bool(placeholder.meta.get("tensor_dict", {}).get("_dynamo_static_input_type"))


class Compiler:
    """Compiles the ATen graphs that tracing makes of one of Dynamo's."""

    def __init__(self, options: Options, explanation: Explanation | None) -> None:
        keys = {"cache": True, **options}
        self.freezes = keys.pop("freeze", False)
        self.explanation = explanation or Explanation()
        if not isinstance(self.freezes, bool):
            raise _core.CompileError(f"freeze must be True or False, but is {self.freezes!r}")
        # Any one of the kernels may meet it.
        self.required = keys.pop("require", None)
        if self.required is not None:
            _options(None, {"require": self.required}, "cpu", None)
        self.targets = Targets(keys)
        # A program on disk has no findings.
        self.keeps_programs = is_on(keys, "cache") and not (explanation or self.required)
        self._mutated: list[bool] = []
        """Whether the graph writes to each of AOTAutograd's inputs."""

    def compile(self, module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
        widths = note_widths(module, examples)
        _prepare(module)
        if traced := trace(module.graph, examples):
            self._mutated = [n in traced.written for n in range(len(examples))]
            program = self._compile_trace(traced, module.graph, examples, sorted(map(str, widths)))
            function = add_epilogue(program, traced)
            return guard_aliasing(function, module, examples, self._mutated)
        function = aot_autograd(
            fw_compiler=self._compile_forward,
            bw_compiler=self._compile_backward,
            inference_compiler=partial(self._compile_for_inference, examples),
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
        return self._write(module, facts.num_forward).link()

    def _compile_backward(self, module: GraphModule, _: object) -> Boxed:
        simplify(module.graph)
        untranspose_gradients(module.graph)
        return self._write(module, is_backward=True).link()

    def _compile_for_inference(
        self, examples: Sequence[Any], module: GraphModule, _: object
    ) -> Boxed:
        facts = self._read_facts()
        infos = {n: facts.input_info[n] for n in facts.mutated_inp_runtime_indices}
        changed = {n: x.mutates_data and not x.mutates_metadata for n, x in infos.items()}
        _tidy(module, {} if facts.tokens else changed)
        mark_weights(module.graph, self._freeze(facts.static_input_indices, examples))
        return count_writes(self._write(module).link(), [n for n in changed if changed[n]])

    def _compile_trace(
        self, traced: Trace, graph: Graph, examples: Sequence[Any], widths: Sequence[str]
    ) -> Boxed:
        inputs = enumerate(graph.find_nodes(op="placeholder"))
        weights = self._freeze([n for n, x in inputs if _is_weight(x)], examples)

        def write() -> Program:
            _tidy(module := traced.build(), dict.fromkeys(traced.written, True))
            mark_weights(module.graph, weights)
            return self._write(module)

        if not self.keeps_programs:
            return write().link()
        key = repr(self.targets), repr(weights), *widths, *traced.describe()
        return find_or_write(key, write).link()

    def _freeze(self, static: Sequence[int], examples: Sequence[Any]) -> list[int]:
        """`static` has the positions of the parameters and the buffers."""
        return find_weights(static, self._mutated, examples) if self.freezes else []

    def _write(
        self, module: GraphModule, returned: int | None = None, is_backward: bool = False
    ) -> Program:
        with unset_fake_temporarily(), torch.no_grad():
            constants = find_literals(module)
            program = rewrite(
                module, constants, self.targets, self.explanation, returned, is_backward
            )
        if self.required and all(x.subject != self.required for x in self.explanation.derived):
            reasons = (x for x in self.explanation.declined if x.subject == self.required)
            lines = [f"{x.place}: {x.text}" for x in dict.fromkeys(reasons)]
            raise _core.CompileError(
                "\n  ".join([f"{self.required} is required, but did not fire", *lines])
            )
        return program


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
    return Compiler(options or {}, explanation).compile(module, examples)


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
