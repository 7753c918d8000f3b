"""Records Paddle's signature for each function, class and method that `tensor` offers.

Run `python tools/record_signatures.py` where both `paddlepaddle==3.3.1` and this project are installed.
A line holds only a name if Paddle lacks it, or defines it in C++ with no signature.
"""

import ast
import inspect
import operator
import sys
from pathlib import Path

import paddle

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import signatures

# These take `*args` and pass them on to the function that has the parameters.
FORWARDED = {"nn.Layer.state_dict": "nn.Layer._state_dict_impl"}


def literal(parameter: inspect.Parameter) -> inspect.Parameter:
    """Returns the parameter with `...` for a default that is an object of Paddle's, which no test could rebuild."""
    if parameter.default is not parameter.empty:
        try:
            ast.literal_eval(repr(parameter.default))
        except (SyntaxError, ValueError):
            return parameter.replace(default=...)
    return parameter


def line(path: str) -> str:
    try:
        value = operator.attrgetter(FORWARDED.get(path, path))(paddle)
        return path + str(inspect.Signature(list(map(literal, signatures.parameters(value)))))
    except (AttributeError, ValueError):
        return path


def main() -> None:
    if paddle.__version__ != "3.3.1":
        raise SystemExit(f"record from Paddle 3.3.1, not {paddle.__version__}")
    lines = [line(path) for path, _ in signatures.offered()]
    signatures.RECORDING.write_text("\n".join(lines) + "\n")
    print(f"recorded {sum('(' in each for each in lines)} signatures for {len(lines)} names")


if __name__ == "__main__":
    main()
