"""Trains one model on several ranks: `mpiexec -n 2 python examples/data_parallel.py`.

Each rank takes its share of every batch. The first rank then trains a second copy alone, on the whole batches, and
prints how far apart the two ended.
"""

import copy

import tensor as paddle
from tensor import distributed, nn

STEPS, BATCH = 40, 48


def train(model, batches):
    optimizer = paddle.optimizer.Momentum(0.3, parameters=model.parameters())

    @paddle.jit.to_static
    def step(x, labels):
        loss = nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.item()

    return [step(x, labels) for x, labels in batches], paddle.jit.sot.stats(step)


def main():
    distributed.init_parallel_env()
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    if BATCH % ranks:
        raise SystemExit(f"a batch of {BATCH} cannot be shared equally among {ranks} ranks")

    paddle.seed(0)  # Every rank makes the same data.
    batches = [(x, (x[:, 0] * x[:, 1] > 0).astype("int64")) for x in paddle.randn([STEPS, BATCH, 2])]
    paddle.seed(rank)  # Their first weights differ, until DataParallel hands out those of rank 0.
    model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))
    alone = copy.deepcopy(model)

    shares = [(x[rank::ranks], labels[rank::ranks]) for x, labels in batches]
    losses, stats = train(distributed.DataParallel(model), shares)
    if rank == 0:
        train(alone, batches)
        apart = max(float((a - b).abs().max()) for a, b in zip(model.parameters(), alone.parameters()))
        print(f"ranks: {ranks}, graphs: {stats.graphs}, breaks: {len(stats.breaks)}")
        print(f"loss: {losses[0]:.3f} -> {losses[-1]:.3f}")
        print(f"largest difference from one process: {apart:.1e}")


if __name__ == "__main__":
    main()
