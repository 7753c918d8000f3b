"""Makes the elementwise kernel that follows a matrix product, such as a bias and an activation, part of it."""

from collections import Counter

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.graph import Node
from sot_kernels.ir.sizes import estimate, product
from sot_kernels.ir.views import View
from sot_kernels.passes.chunking import merge_axes
from sot_kernels.passes.rewrites.products import is_symmetric
from sot_kernels.passes.statements import Kernel, Step

# A smaller result stays in the cache anyway. A shallower or narrower product runs on one thread, or as special code.
_LEAST_ITEMS, _LEAST_DEPTH, _LEAST_COLUMNS = 2**15, 16, 16


def attach_epilogues(steps: list[Step], needed_later: set[Node], aliases: Aliases) -> list[Step]:
    if not any(map(_is_large_product, steps)):
        return steps
    readers = Counter(node for step in steps for node in set(step.reads()))
    result: list[Step] = []
    for step in steps:
        last = result[-1] if result else None
        if (
            isinstance(step, Kernel)
            and isinstance(last, Node)
            and _is_large_product(last)
            and _fit(step, last, aliases)
        ):
            step.product = last
            step.home = last if readers[last] > 1 or last in needed_later else _in_place(step, last)
            result.pop()
        result.append(step)
    return result


def _is_large_product(step: Step) -> bool:
    if not isinstance(step, Node) or step.op != "matmul" or len(step.shape) != 2 or is_symmetric(step):
        return False
    columns, depth = estimate(step.shape[1]), estimate(step.args[0].shape[1])
    return estimate(product(step.shape)) >= _LEAST_ITEMS and depth >= _LEAST_DEPTH and columns >= _LEAST_COLUMNS


def _fit(kernel: Kernel, matmul: Node, aliases: Aliases) -> bool:
    """Gives the kernel the product's shape, if it reads the result only at its own index and spares the operands."""
    statements, operands = kernel.statements, {base for node in (matmul, *matmul.reads()) for base in aliases.of(node)}
    if len(kernel.nests) > 1 or any(each.combine or each.offsets for each in statements):
        return False
    if any(each.target and each.target.base in operands for each in statements):
        return False
    merge_axes(kernel)
    shape, result = statements[0].shape, View.of(matmul)
    if shape not in (matmul.shape, (product(matmul.shape),)):
        return False

    def split(view: View) -> View:
        strides = view.strides if len(shape) == 2 else (view.strides[0] * matmul.shape[1], view.strides[0])
        return View.strided(view.base, view.dtype, matmul.shape, view.offset, strides)

    loads = [load for each in statements for load in each.loads() if load[0].base is matmul]
    if not loads or not all(direct and split(view).same_elements(result) for view, direct in loads):
        return False
    for each in statements:
        each.change_views(split)
        each.shape = matmul.shape
    kernel.rows = 1
    return True


def _in_place(kernel: Kernel, matmul: Node) -> Node:
    """A result that nothing else reads goes where the epilogue will put one of its own, after its last use."""
    for statement in reversed(kernel.statements):
        own, target = statement.node, statement.target
        assert target
        if own.is_map and own not in kernel.registers and target._replace(base=matmul).same_elements(View.of(matmul)):
            for each in kernel.statements:
                each.change_views(lambda view, own=own: view._replace(base=own) if view.base is matmul else view)  # type: ignore[misc]
            return own
        if any(view.base is matmul for view in statement.views()):
            break
    return matmul
