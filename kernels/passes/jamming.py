"""Has a light sum down the columns of a large matrix, such as a vector times it, take several rows at once.

That saves most loads and stores of the totals, and one core reads memory faster from several places than from one.
"""

from dataclasses import replace

from sot_kernels.ir.sizes import estimate
from sot_kernels.passes.statements import Kernel, Term

_WAYS = 4, 5, 3, 2  # The first that divides the rows.
_MOST_COST, _LEAST_ROWS, _LEAST_COLUMNS, _LEAST_ITEMS = 8, 32, 128, 2**16


def jam_rows(kernel: Kernel) -> None:
    whole, *others = kernel.statements
    if others or whole.combine != "add" or whole.reduced != (True, False):
        return
    rows, columns = whole.shape[0], estimate(whole.shape[1])
    if whole.cost > _MOST_COST or whole.value.dtype.kind != "f" or not isinstance(rows, int):
        return
    ways = next((each for each in _WAYS if rows % each == 0), 0)
    if not ways or rows < _LEAST_ROWS or columns < _LEAST_COLUMNS or rows * columns < _LEAST_ITEMS:
        return
    shape = rows // ways, whole.shape[1]
    terms: list[Term] = []
    total = None
    for first in range(0, rows, rows // ways):
        copies: dict[Term, Term] = {}
        for term in whole.terms:
            view = term.view and term.view.remap(shape, (first, 0), ((0, 1), (1, 1)))
            copies[term] = replace(term, args=tuple(copies[arg] for arg in term.args), view=view)
        terms += copies.values()
        if total:
            terms.append(Term("add", total.dtype, (total, copies[whole.value])))
        total = terms[-1] if total else copies[whole.value]
    assert whole.target and total
    jammed = replace(whole, shape=shape, terms=terms, value=total, target=whole.target._replace(shape=shape))
    kernel.nests[0].statements = [jammed]
