"""What `torch.compile` calls."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.runtime_wrappers import mark_dynamo_propagated_dynamic_indices
from torch._functorch._aot_autograd.schemas import MutationType, ViewAndMutationMeta
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx import GraphModule

from .. import _core
from .._compiler import Kernel, Options, _options
from .._explanation import Explanation
from . import cache
from .attention import spell_out_attention
from .constants import find_literals, fold
from .decompositions import decompositions
from .graph import rewrite
from .inplace import write_in_place
from .memory import keep_smaller_blocks
from .nodes import PLAIN_TENSORS
from .program import Boxed, Program, boxed
from .recompute import divide
from .simplify import simplify


def _is_plain(module: GraphModule, examples: Sequence[Any]) -> bool:
    """Whether AOTAutograd's graph will have the arguments and results of Dynamo's."""
    results = [
        node.meta.get("example_value") for node in module.graph.output_node().all_input_nodes
    ]
    owns_tensors = [*module.parameters(), *module.buffers()]
    plain = (*PLAIN_TENSORS, torch.SymInt)
    return not owns_tensors and all(type(x) in plain for x in (*examples, *results))


def _needs_wrapper(facts: ViewAndMutationMeta) -> bool:
    """Whether AOTAutograd has an effect to replay after each call of an inference graph."""
    return bool(
        any(x.mutation_type != MutationType.NOT_MUTATED for x in facts.input_info)
        or facts.num_outputs_aliased
        or facts.num_intermediate_bases
        or facts.grad_enabled_mutation is not None
        or facts.tokens
        or facts.is_rng_op_functionalized
    )


def _unwrapped(function: Boxed, dynamic: Sequence[tuple[int, set[int]]] = ()) -> Callable[..., Any]:
    """The next graph is to know which dimensions of which results are `dynamic`."""

    def call(*arguments: Any) -> Any:
        results = function([*arguments])
        for position, dims in dynamic:
            mark_dynamo_propagated_dynamic_indices(results[position], dims)
        return results

    return call


class Standalone(NamedTuple):
    """An inference graph that needs neither PyTorch's ops nor AOTAutograd's wrapper."""

    program: Program
    function: Callable[..., Any]


class Compiler:
    """Compiles the graphs that AOTAutograd makes of one of Dynamo's."""

    def __init__(self, options: Options, explanation: Explanation) -> None:
        self.options = {"cache": True, **options}
        self.freezes = self.options.pop("freeze", False)
        self.explanation = explanation
        if not isinstance(self.freezes, bool):
            raise _core.CompileError(f"freeze must be True or False, but is {self.freezes!r}")
        _options(None, self.options, "cpu", None)
        # Any one of the kernels may meet it.
        self.required = self.options.pop("require", None)

    def trace(
        self, module: GraphModule, examples: Sequence[Any]
    ) -> tuple[Callable[..., Any], Standalone | None]:
        """Returns AOTAutograd's function, and what may take its place."""
        standalone = None

        def compile_for_inference(aten_module: GraphModule, _: object) -> Boxed:
            nonlocal standalone
            function, standalone = self._compile_for_inference(aten_module)
            return function

        spell_out_attention(module)
        wrapped = aot_autograd(
            fw_compiler=self._compile,
            bw_compiler=partial(self._compile, is_backward=True),
            inference_compiler=compile_for_inference,
            decompositions=decompositions(),
            partition_fn=divide,
        )(module, examples)
        return wrapped, standalone

    def _compile(self, module: GraphModule, _: object, is_backward: bool = False) -> Boxed:
        simplify(module.graph)
        program, kernels = self._rewrite(module, {}, is_backward)
        return program.link(kernels)

    def _rewrite(
        self, module: GraphModule, weights: dict[Any, Any], is_backward: bool = False
    ) -> tuple[Program, list[Kernel]]:
        with unset_fake_temporarily(), torch.no_grad():
            constants = find_literals(module) | fold(module, weights)
            result = rewrite(module, constants, self.options, self.explanation, is_backward)
        if self.required and all(x.subject != self.required for x in self.explanation.derived):
            reasons = (x for x in self.explanation.declined if x.subject == self.required)
            lines = [f"{x.place}: {x.text}" for x in dict.fromkeys(reasons)]
            raise _core.CompileError(
                "\n  ".join([f"{self.required} is required, but did not fire", *lines])
            )
        return result

    def _compile_for_inference(self, module: GraphModule) -> tuple[Boxed, Standalone | None]:
        facts = torch._guards.TracingContext.get().fw_metadata
        assert facts
        simplify(module.graph)
        if facts.mutated_inp_runtime_indices and not facts.tokens:
            write_in_place(module.graph, facts.mutated_inp_runtime_indices)
        frozen = [n for n in facts.static_input_indices if not facts.input_info[n].mutates_data]
        if self.freezes and frozen:
            return self._freeze(module, frozen), None
        program, kernels = self._rewrite(module, {})
        function = program.link(kernels)
        if program.falls_back or _needs_wrapper(facts):
            return function, None
        outputs = enumerate(facts.output_info)
        dynamic = [(n, output.dynamic_dims) for n, output in outputs if output.dynamic_dims]
        return function, Standalone(program, _unwrapped(function, dynamic))

    def _freeze(self, module: GraphModule, frozen: list[int]) -> Boxed:
        placeholders = module.graph.find_nodes(op="placeholder")
        versions: dict[tuple[int, ...], tuple[Boxed, object]] = {}

        # Dynamo runs one graph for all the modules of a class, so each brings its own weights.
        def call(arguments: list[Any]) -> Any:
            key = tuple([id(arguments[n]) for n in frozen])
            if key not in versions:
                weights = {placeholders[n]: arguments[n] for n in frozen}
                program, kernels = self._rewrite(module, weights)
                versions[key] = program.link(kernels), weights
            return versions[key][0](arguments)

        return boxed(call)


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
    compiler = Compiler(options or {}, explanation or Explanation())
    keep_smaller_blocks()
    # An entry holds neither findings nor weights.
    uses_cache = not (explanation or compiler.required or compiler.freezes)
    entry = cache.find_entry(module.graph, examples, compiler.options) if uses_cache else None
    if entry and (function := cache.load(entry, compiler.options)):
        return _unwrapped(function)

    wrapped, standalone = compiler.trace(module, examples)
    if not standalone or not _is_plain(module, examples):
        return wrapped
    if entry:
        cache.save(entry, standalone.program)
    return standalone.function


def explain(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    options: Options | None,
) -> Explanation:
    explanation = Explanation()
    backend = partial(compile_graph, options=options, explanation=explanation)
    with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
        torch.compile(function, backend=backend, isolate_recompiles=True)(*args, **kwargs)
    return explanation
