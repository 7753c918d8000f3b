"""Processes that load batches ahead of the training loop.

Tasks are dealt to the workers in turn, and their replies are read in the same order, so timing changes no result.
The loader waits on a worker's pipe and on its process at once, so a worker that dies is an error and not a hang.
"""

import collections
import contextlib
import itertools
import multiprocessing
import multiprocessing.connection
import pickle
import queue
import random
import signal
import threading
import traceback
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensor.io.batches import Reader, WorkerInfo, this_worker
from tensor.ops.random import randint, seed

_START, _LOAD = "start", "load"  # The kinds of task.
_READY, _BATCH, _END, _ERROR = "ready", "batch", "end", "error"  # The kinds of reply.


def _described(error: Exception) -> bytes:
    """The reply for an error. One that pickle cannot rebuild becomes a RuntimeError."""
    text = "".join(traceback.format_exception(error))
    with contextlib.suppress(Exception):
        pickle.loads(reply := pickle.dumps((_ERROR, (error, text))))
        return reply
    return pickle.dumps((_ERROR, (RuntimeError(f"{type(error).__name__}: {error}"), text)))


def _send_all(pipe: Any, replies: "queue.SimpleQueue[bytes]") -> None:
    with contextlib.suppress(OSError):
        while True:
            pipe.send_bytes(replies.get())


def _work(pipe: Any, id: int, count: int, job: Any) -> None:
    """A worker's life. A thread sends the replies, so that loading goes on while the pipe is full."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process gets the interrupt too, and stops the workers.
    replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    replies.put(pickle.dumps((_READY, None)))
    threading.Thread(target=_send_all, args=(pipe, replies), daemon=True).start()
    parent: Any = multiprocessing.parent_process()
    stream: Iterator[Any] = iter(())
    is_prepared = False
    while parent.sentinel not in multiprocessing.connection.wait([pipe, parent.sentinel]):
        try:
            kind, argument = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            if kind == _START:
                first_seed, pickled = argument
                reader, prepare = job = job or pickle.loads(pickled)
                this_worker[:] = [WorkerInfo(id, count, reader.dataset, first_seed + id)]
                for seeder in seed, random.seed, np.random.seed:
                    seeder(first_seed + id)
                if not is_prepared and prepare is not None:
                    prepare(id)
                is_prepared = True
                stream = reader.streamed()
            else:
                batches = [reader.at(argument)] if argument is not None else list(itertools.islice(stream, 1))
                replies.put(pickle.dumps((_BATCH, batches[0]) if batches else (_END, None), pickle.HIGHEST_PROTOCOL))
        except Exception as error:  # The data set's own code may raise anything. The main process raises it again.
            replies.put(_described(error))


def _stop(processes: list[Any], pipes: list[Any]) -> None:
    for process in processes:
        process.kill()
    for process, pipe in zip(processes, pipes):
        process.join()
        pipe.close()


class Workers:
    """A loader's processes. They start by `multiprocessing`'s start method, and stop on `close` or when dropped."""

    def __init__(self, reader: Reader, count: int, prepare: Callable[[int], object] | None, timeout: float) -> None:
        self._timeout, self._pickled = timeout, b""
        self._are_ready = False
        self._processes: list[Any] = []
        self._pipes: list[Any] = []
        self.close = weakref.finalize(self, _stop, self._processes, self._pipes)
        # Asking the default context would fix the start method for the whole program.
        method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        context: Any = multiprocessing.get_context(method)
        if method != "fork":
            # As an argument of the process, a large data set would block for good if the worker died as it started.
            try:
                self._pickled = pickle.dumps((reader, prepare), pickle.HIGHEST_PROTOCOL)
            except (pickle.PicklingError, AttributeError, TypeError, RuntimeError) as error:
                raise TypeError(
                    f"DataLoader: workers start by {method!r}, so pickle must take the dataset, collate_fn and "
                    f"worker_init_fn. Define them at the top of a module, or use num_workers=0 ({error})"
                ) from error
        for id in range(count):
            ours, theirs = context.Pipe()
            job = (reader, prepare) if method == "fork" else None
            process = context.Process(target=_work, args=(theirs, id, count, job), daemon=True)
            process.start()
            theirs.close()
            self._processes.append(process)
            self._pipes.append(ours)

    def batches(self, tasks: Iterator[Any], ahead: int) -> Iterator[Any]:
        """One epoch. A task is a list of indices, or None for the next batch of the worker's own stream."""
        ids, first_seed = range(len(self._pipes)), int(randint(0, 2**31, [1]))
        for id in ids:
            # On Windows, a pipe stays open if its worker dies before taking it, so a long message would block for good.
            if not self._are_ready:
                self._receive(id)
            self._send(id, _START, (first_seed, self._pickled))
        self._are_ready, self._pickled = True, b""
        awaited: collections.deque[int] = collections.deque()

        def deal(id: int) -> None:
            for task in itertools.islice(tasks, 1):
                self._send(id, _LOAD, task)
                awaited.append(id)

        for id in [*ids] * ahead:
            deal(id)
        while awaited:
            kind, value = self._receive(id := awaited.popleft())
            if kind == _ERROR:
                error, text = value
                error.add_note(f"It was raised in DataLoader worker {id}:\n{text}")
                raise error
            if kind == _BATCH:
                deal(id)
                yield value

    def _send(self, id: int, kind: str, argument: Any) -> None:
        with contextlib.suppress(OSError):  # If the worker has died, waiting for its reply reports that.
            self._pipes[id].send((kind, argument))

    def _receive(self, id: int) -> Any:
        pipe, process = self._pipes[id], self._processes[id]
        ready = multiprocessing.connection.wait([pipe, process.sentinel], self._timeout or None)
        if not ready:
            raise TimeoutError(f"DataLoader: worker {id} gave no batch within the timeout of {self._timeout} s")
        try:
            reply = pipe.recv_bytes() if pipe.poll() else None
        except (EOFError, OSError):
            reply = None
        if reply is not None:
            return pickle.loads(reply)
        process.join(5)
        code = process.exitcode
        cause = f"was killed by signal {-code}" if code and code < 0 else f"exited with code {code}"
        raise RuntimeError(
            f"DataLoader: worker {id} {cause}. It may have crashed or run out of memory, or the script may lack "
            "`if __name__ == '__main__':`. Use num_workers=0 to load in this process"
        )
