"""The NumPy code that random programs are made of.

`<name>` stands for a choice from `RULES`, or for what the method of that name in `array_programs.Filler` gives. The
first expression in a template is its subject: `$` repeats it, and the later holes are chosen to suit its shape.
"""


def _each(template, words):
    return [template.replace("@@", word) for word in words.split()]


RULES = {
    "op": ["+", "+", "-", "-", "*", "*", "/"],
    "rare_op": ["//", "%", "&", "|", "^", "<<", ">>", "**"],
    "rel": ["<", ">", "<=", ">=", "==", "!="],
    "assign": [*["="] * 8, "+=", "+=", "+=", "-=", "*=", "<rare_op>=", "/="],
    "update": ["+=", "+=", "-=", "*=", "/=", "<rare_op>="],
    "small": ["0", "1", "1", "2", "3", "-1", "-2"],
    "count": ["1", "2", "2", "3", "0", "n", "5"],
    "constant": [
        *["<small>", "<small>", "2", "0.5", "1.0", "-0.0", "0.1", "7", "2.0", "<odd>", "x", "x", "y", "n"],
    ],
    "odd": [
        *["np.nan", "np.inf", "-np.inf", "1e300", "255", "-128", "300", "2**31", "2**63 - 1", "-2**63", "2**63"],
        *["1j", "(2 - 1j)", "True", "<dtype>(3)", "np.array(2)", "np.array(1.5)", "len(a)", "a.size", "1e-40"],
    ],
    "dtype": [
        *["float", "int", "bool", "complex", "np.float32", "np.float32", "np.int32"],
        *_each("np.@@", "int8 int16 int64 uint8 uint16 uint32 uint64 float64 complex64"),
    ],
    "order": ["'C'", "'F'", "'F'", "'K'", "'A'"],
    "keep": ["", "", ", keepdims=True"],
    "exact": _each(
        "np.@@",
        "abs abs negative sqrt square sign floor ceil trunc rint isnan isinf isfinite signbit logical_not invert"
        " reciprocal conj positive fabs deg2rad rad2deg nan_to_num real imag round isposinf isneginf spacing",
    ),
    "rounded": _each(
        "np.@@",
        "exp exp exp log log tanh tanh sin cos tan exp2 expm1 log2 log10 log1p cbrt arcsin arccos arctan sinh cosh"
        " arcsinh arccosh arctanh angle",
    ),
    "binary": _each(
        "np.@@",
        "maximum maximum minimum minimum add subtract multiply divide fmax fmin copysign fmod heaviside logical_and"
        " logical_or logical_xor hypot arctan2 logaddexp power less equal floor_divide remainder gcd nextafter",
    ),
    "fold": ["sum", "sum", "sum", "sum", "max", "max", "min", "mean", "mean", "any", "all", "prod", "var", "std"],
    "ufunc": _each("np.@@", "add add add multiply maximum minimum logical_or logical_and"),
    "end": ["", "", "", "<small>", "<small>", "n", "n", "-n", "5", "-100", "len(a) // 2", "<at>"],
    "slice": [":", ":", "1:", ":-1", "1:-1", "::-1", "::-1", "::2", "1::2", "<end>:<end>", "<end>:<end>:<step>", ":1"],
    "step": ["2", "-1", "-2", "3", "n", "7"],
    "pad": ["1", "2", "(0, 2)", "(1, 0)", "(n, 1)", "((1, 2), (0, 1))", "((0, 0), (3, 3))"],
    "mode": [
        *["", "", ", constant_values=<constant>", ", constant_values=(1, <constant>)"],
        *_each(", mode='@@'", "edge reflect symmetric wrap"),
    ],
    "view": [
        *["<e>[<basic>]"] * 9,
        *["<e>.T"] * 3,
        *["<e>.transpose(<permutation>)", "<e>.swapaxes(<axis>, <axis>)", "np.moveaxis(<e>, <axis>, <axis>)"],
        *["<e>.reshape(<shape>)"] * 4,
        *["<e>.reshape(<shape>, order='F')", "<e>.ravel()", "<e>.ravel('F')", "<e>.squeeze()", "<e>.real", "<e>.imag"],
        *["np.expand_dims(<e>, <axis>)", "np.flip(<e>, <axes>)", "np.rot90(<e>, <small>)", "np.atleast_2d(<e>)"],
        *["<e>.view(<dtype>)", "<e>.diagonal(<small>, <axis>, <axis>)", "np.broadcast_to(<e>, (<count>, *$.shape))"],
        *["np.array_split(<e>, 3, <axis>)[<small>]", "np.split(<e>, [1, n], <axis>)[<small>]", "np.asarray(<e>)"],
        *["np.ascontiguousarray(<e>)", "np.asfortranarray(<e>)", "<e>.astype(<dtype>, copy=False)", "<e>.mT"],
    ],
    "map": [
        *["(<e> <op> <like>)"] * 14,
        *["(<constant> <op> <e>)", "(<e> <op> <constant>)", "(<e> <rare_op> <like>)", "(<e> <rare_op> <constant>)"] * 2,
        *["(<e> <rel> <like>)", "<exact>(<e>)", "<rounded>(<e>)", "<binary>(<e>, <like>)", "<e>.astype(<dtype>)"] * 3,
        *["np.where(<e> <rel> <like>, <like>, <like>)", "np.where(<e> > 1, $, <constant>)", "(<e> ** 2)", "(-<e>)"],
        *["(<constant> <rare_op> <e>)", "(~<e>)", "np.clip(<e>, <like>, <like>)", "<e>.clip(<small>, <constant>)"],
        *["<e>.copy()", "<e>.copy(<order>)", "<e>.flatten()", "np.array(<e>, <dtype>, order=<order>)", "abs(<e>)"],
        *["<binary>(<e>, <like>, dtype=<dtype>)", "np.round(<e>, <small>)", "divmod(<e>, <like>)[<small>]"],
        *["np.isclose(<e>, <like>)", "np.select([<e> > 2, $ < 0], [<like>, <like>], <small>)", "(<e> ** 0.5)"],
        *["(<e>[1:] <op> $[:-1])", "(<e>[..., 2:] + $[..., :-2] - $[..., 1:-1])", "(<e> <op> $.T)"],
        *["(<e>[:, None] <op> <e>)", "(<e>[..., None] <op> <vector>)", "<ufunc>.outer(<e>, <vector>)"],
    ],
    "reduction": [
        *["<e>.<fold>(<axes><keep>)"] * 12,
        *["(<e> <op> $.<fold>(<axes>, keepdims=True))"] * 4,
        *["<e>.argmax(<axis><keep>)", "<e>.argmin(<axis>)", "<e>.argmax()", "np.count_nonzero(<e>, <axes>)"],
        *["<e>.sum(<axes>, <dtype>)", "<ufunc>.reduce(<e>, <axes>, initial=<constant>)", "np.ptp(<e>, <axes>)"],
        *["<e>.sum(<axes>, where=<mask>)", "<e>.max(<axes>, where=<mask>, initial=<small>)", "np.trace(<e>)"],
        *["<e>.cumsum(<axis>)", "<e>.cumsum(<axis>)", "np.cumsum(<e>)", "<ufunc>.accumulate(<e>, <axis>)"],
        *["np.linalg.norm(<e>, axis=<axis><keep>)", "np.diff(<e>, <count>, <axis>)", "np.array_equal(<e>, <like>)"],
        *["np.<nan>(<e>, <axis>)", "np.gradient(<e>, axis=<axis>)", "np.sort(<e>, <axis>)", "np.median(<e>, <axis>)"],
        *["np.argsort(<e>, <axis>, kind='stable')", "np.unique(<e>)", "np.searchsorted(np.sort(<vector>), <e>)"],
    ],
    "nan": _each("nan@@", "sum max min mean argmax cumsum"),
    "product": [
        *["(<e> @ <right>)"] * 8,
        *["(<e>.T @ $)", "(<e> @ $.mT)", "(<e> @ <e>)", "(a @ d)", "(a @ d.mT)", "(<e> @ <right> + <e>)"],
        *["np.dot(<e>, <right>)", "np.inner(<e>, <like>)", "np.vdot(<e>, <same>)", "np.vecdot(<e>, <same>)"],
        *["np.tensordot(<e>, <same>, (<axis>, <axis>))", "np.outer(<vector>, <e>)", "np.kron(<vector>, <e>)"],
        *["np.maximum(<e> @ <right> <op> <constant>, 0)", "np.cross(<e>[..., :3], <same>[..., :3])"],
        *["np.einsum(<einsum>)"] * 5,
        "np.<slide>(<vector>, <vector>[:<count>], <overhang>)",
    ],
    "slide": ["convolve", "correlate"],
    "overhang": ["'valid'", "'same'", "'full'"],
    "selection": [
        *["<e>[<advanced>]"] * 10,
        *[
            "<e>[<mask>]",
            "<e>[<mask>]",
            "np.nonzero(<e> > 1)[<small>].copy()",
            "np.flatnonzero(<e>)",
            "np.argwhere(<e> > 2)",
        ],
        *["np.take(<e>, k, <axis>)", "np.take(<e>, k, <axis>, mode='wrap')", "<e>.take(k + n, mode='clip')"],
        *["np.take_along_axis(<e>, $.argmax(-1, keepdims=True), -1)", "np.compress(p, <e>, <axis>)"],
        *["np.bincount(abs(k).ravel() % 9)", "np.delete(<e>, <at>, <axis>)", "np.isin(<e>, k)"],
    ],
    "assembly": [
        *["np.concatenate([<e>, <same>], <axis>)", "np.stack([<e>, <same>], <axis>)", "np.pad(<e>, <pad><mode>)"] * 3,
        *["np.concatenate([<e>[<slice>], <same>, $[<slice>]])", "np.concatenate([<e>, <e>], None)"],
        *_each("np.@@([<e>, <same>])", "hstack vstack dstack column_stack array"),
        *["windows(<e>, <count>, <axis>)", "windows(<e>, <count>, <axis>).<fold>(-1)"] * 2,
        *["windows(<e>, (2, 3), (-2, -1))[..., ::2, ::2, :, :].<fold>((-1, -2))", "np.roll(<e>, <at>)"],
        *["np.einsum('...ijkl,kl->...ij', windows(<e>, (2, 2), (-2, -1)), <e>[:2, :2])"],
        *["(windows(np.pad(<e>, 1), 3, -1) @ <vector>[:3])", "np.roll(<e>, <at>, <axis>)", "np.roll(<e>, 1, <axis>)"],
        *["np.repeat(<e>, <count>, <axis>)", "np.tile(<e>, <count>)", "np.tile(<e>, (2, 1))", "np.append(<e>, <e>)"],
        *["np.insert(<e>, <at>, <constant>, <axis>)", "np.tril(<e>, <small>)", "np.triu(<e>, n)", "np.diag(<e>)"],
        *["np.zeros_like(<e>)", "np.full_like(<e>, <constant>)", "np.ones(<e>.shape, <dtype>, 'F')", "np.r_[<e>, x]"],
        *["np.zeros(<e>.shape)", "np.arange(<e>.shape[<axis>])", "np.arange(<e>.size).reshape($.shape)"],
        *["np.eye(len(<e>), k=<small>)", "np.linspace(<constant>, 3, len(<e>))", "np.array([x, y, <constant>])"],
        *["np.meshgrid(<vector>, c)[<small>]", "np.indices(<e>.shape)[<small>]", "np.array([[1, 2], [3, 4.5]])"],
    ],
    "operation": [
        *["<map>"] * 8,
        *["<view>"] * 4,
        *["<reduction>"] * 4,
        *["<product>", "<selection>", "<assembly>"] * 2,
    ],
    "write": [
        *["<target> <assign> <fitting>"] * 8,
        *["<scattered> <assign> <fitting>"] * 6,
        *["<variable> <update> <fitting>"] * 3,
        *["<target> <assign> <twin>"] * 4,
        *["<place>[...] = $ <op> <fitting>", "<place>[<mask>] <assign> <constant>", "<place>[p] <assign> <same>[p]"],
        *["<place>[1:] <assign> $[:-1] <op> <constant>", "<place>[..., :-1] <assign> $[..., 1:]"],
        *["<place>[1:-1] = $[2:] + $[:-2]", "<place>[...] <assign> $.<fold>(<axes>, keepdims=True)"],
        *["<binary>(<place>, <fitting>, out=$)", "<exact>(<place>, out=<twin>)", "<rounded>(<place>, $)"],
        *["<binary>(<variable>, <like>, out=<variable>)", "<binary>(<place>, <fitting>, out=$, where=<mask>)"],
        *["np.add(<place>, <fitting>, out=<twin>, casting='unsafe')", "np.cumsum(<place>, <axis>, out=$)"],
        *["np.matmul(<e>, <right>, out=<variable>)", "<place>[...] <assign> $ @ ($.mT @ $)", "<place>.sort(<axis>)"],
        *["np.<fold>(<e>, 0, out=<variable>[0])", "np.clip(<place>, <small>, 3, out=$)", "<place>.fill(<constant>)"],
        *["<ufunc>.at(<scatter>)", "<ufunc>.at(<scatter>)", "np.add.at(<place>, k, $[k])"],
        *["np.add.at(<scatter>)", "np.subtract.at(<place>, (k, k[::-1]), <constant>)"],
        *["np.copyto(<place>, <fitting>, where=<mask>)", "np.putmask(<place>, <mask>, <like>)"],
        *["np.fill_diagonal(<place>, <e>)", "np.put_along_axis(<place>, $.argmin(0, keepdims=True), <constant>, 0)"],
        *["<place>[0], $[-1] = $[-1], $[0]", "<place>[[0, -1]] = $[[-1, 0]]", "<place>[k] <assign> $[k[::-1]]"],
    ],
    "test": [
        *["(<e> <rel> <small>).any()", "(<e> <rel> <like>).all()", "<e>.<fold>() <rel> <constant>", "<at> <rel> 1"],
        *["<e>.ravel()[<at>] <rel> <small>", "x <rel> <small>", "len(<e>) <rel> 4", "p.any()", "<e>.size"],
    ],
    "trips": [
        *[
            "i in range(2)",
            "i in range(17)",
            "i in range(n % 20)",
            "i in range(min(len(a), 20))",
            "i in k.ravel()[:18]",
        ],
        *["i in range(min(len(a), 20))", "i in range(1, min(a.shape[-1], 19))", "i, w in enumerate(<e>[:18])"],
    ],
}
