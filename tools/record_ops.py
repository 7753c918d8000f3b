"""Records what real Paddle gives for the calls in `tests/support/op_programs.py`: their values and their gradients.

Run `python tools/record_ops.py` where `paddlepaddle==3.3.1` is installed.
"""

import sys
from pathlib import Path

import numpy as np
import paddle

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import op_programs as programs


def main() -> None:
    if paddle.__version__ != "3.3.1":
        raise SystemExit(f"record from Paddle 3.3.1, not {paddle.__version__}")
    paddle.set_device("cpu")
    values = {
        f"{family}/{name}/{index}": value.numpy()
        for family, calls in programs.cases(paddle).items()
        for name, call in calls.items()
        for index, value in enumerate(programs.run(paddle, name, call))
    }
    np.savez_compressed(programs.RECORDING, **values)
    print(f"recorded {len(values)} arrays")


if __name__ == "__main__":
    main()
