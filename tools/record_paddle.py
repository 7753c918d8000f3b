"""Records what real Paddle computes and saves, for the tests of `tensor.nn`, optimizers and checkpoints.

Run `python tools/record_paddle.py` where both `paddlepaddle==3.3.1` and this project are installed.
It also has Paddle resume training from checkpoints that `tensor` wrote.
"""

import sys
from pathlib import Path

import numpy as np
import paddle

import tensor

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import network_programs as programs


def main() -> None:
    if paddle.__version__ != "3.3.1":
        raise SystemExit(f"record from Paddle 3.3.1, not {paddle.__version__}")
    paddle.set_device("cpu")
    values = {
        f"{kind.__name__}/{name}/{index}": value
        for kind, run in programs.KINDS.items()
        for name in kind(paddle)
        for index, value in enumerate(run(paddle, name))
    }
    np.savez_compressed(programs.RECORDED / "values.npz", **values)
    for name in programs.CHECKPOINTED:
        programs.save_halfway(paddle, name, programs.RECORDED / "from_paddle")
        programs.save_halfway(tensor, name, programs.RECORDED / "to_paddle")
        programs.assert_recorded(programs.resume(paddle, name, programs.RECORDED / "to_paddle"), f"optimizers/{name}")
    print(f"recorded {len(values)} arrays; Paddle resumed from {len(programs.CHECKPOINTED)} checkpoints of tensor's")


if __name__ == "__main__":
    main()
