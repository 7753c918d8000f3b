"""Records what real Paddle computes and saves, for the tests of `tensor.nn`, training, `vision` and checkpoints.

Run `python tools/record_paddle.py` where both `paddlepaddle==3.3.1` and this project are installed.
It also has Paddle resume training from checkpoints that `tensor` wrote.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle

import tensor

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import layer_families
import network_programs as programs
import training_tools


def record(kinds: dict[Any, Any], recording: str) -> int:
    """Runs every case of each table, and returns the number of arrays that it wrote."""
    values = {
        f"{kind.__name__}/{name}/{index}": value
        for kind, run in kinds.items()
        for name in kind(paddle)
        for index, value in enumerate(run(paddle, name))
    }
    np.savez_compressed(programs.RECORDED / f"{recording}.npz", **values)
    return len(values)


def main() -> None:
    if paddle.__version__ != "3.3.1":
        raise SystemExit(f"record from Paddle 3.3.1, not {paddle.__version__}")
    paddle.set_device("cpu")
    count = record(programs.KINDS, "values")
    count += sum(record(table.KINDS, table.RECORDING) for table in (layer_families, training_tools))
    for name in programs.CHECKPOINTED:
        programs.save_halfway(paddle, name, programs.RECORDED / "from_paddle")
        programs.save_halfway(tensor, name, programs.RECORDED / "to_paddle")
        programs.assert_recorded(programs.resume(paddle, name, programs.RECORDED / "to_paddle"), f"optimizers/{name}")
    print(f"recorded {count} arrays; Paddle resumed from {len(programs.CHECKPOINTED)} checkpoints of tensor's")


if __name__ == "__main__":
    main()
