"""Assertions about what the compiler derived, and about the memory that it needs."""

from helpers.programs import Type, signature


def remarked(kernel, verdict):
    return any(f"online-softmax: {verdict}" in remark for remark in kernel.remarks)


def assert_fired(kernel):
    assert remarked(kernel, "applied"), kernel.remarks


def details(kernel, phase="algorithms"):
    return kernel.describe(phase, details=True)


def tensors_in(facts):
    """The types of the intermediates and the constants."""
    tensors = facts["intermediates"] + facts["constants"]
    return [Type(tuple(tensor["shape"]), tensor["element"]) for tensor in tensors]


def parallel_loops(kernel):
    return sum(loop["parallel"] for loop in details(kernel, "tiles")["loops"])


def assert_no_score_matrix(facts, source, queries, keys):
    """No tensor spans all queries and all keys, unless `source` takes or returns its like."""

    def spans_both(shape):
        extents = [n for n in shape if n]
        return any(
            a % queries == 0 and b % keys == 0
            for i, a in enumerate(extents)
            for b in extents[:i] + extents[i + 1 :]
        )

    given = {(t.size, t.element) for types in signature(source) for t in types if t.size}
    found = {t for t in tensors_in(facts) if spans_both(t.shape)}
    assert not {t for t in found if (t.size, t.element) not in given}


def assert_flash(kernel, program, queries, keys):
    """Online softmax fired, and neither the IR nor the scratch memory holds a head's scores."""
    assert_fired(kernel)
    assert_no_score_matrix(details(kernel), program.text, queries, keys)
    assert kernel.scratch_bytes(*program.inputs[0]) < queries * keys * 4
