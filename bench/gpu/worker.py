"""A process for work that may crash, hang or spoil its CUDA context."""

import faulthandler
import multiprocessing
import os
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


class WorkerError(Exception):
    pass


class HangError(WorkerError):
    pass


class OutOfTimeError(Exception):
    pass


def serve(create: Callable[[], object], log: Path, pipe: Connection) -> None:
    with log.open("a") as file:
        for stream in 1, 2:
            os.dup2(file.fileno(), stream)
    faulthandler.enable(2)
    server = create()
    while True:
        try:
            method, arguments = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(getattr(server, method)(*arguments))
        except WorkerError as error:
            pipe.send(error)
        except Exception as error:
            traceback.print_exc()
            pipe.send(WorkerError(f"{type(error).__name__}: {error}"))


class Worker:
    """Calls the methods of what `create` returns. After a failure, a new process takes over."""

    def __init__(self, create: Callable[[], object], log: Path, deadline: float) -> None:
        """The process prints to `log`. No call outlasts `deadline`, by `time.monotonic`."""
        self._create, self._log, self._deadline = create, log, deadline
        self._process: Any = None

    def call(self, method: str, *arguments: object, patience: float) -> Any:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise OutOfTimeError
        if not self._process:
            self._start()
        try:
            self._pipe.send((method, arguments))
            if self._pipe.poll(min(left, patience)):
                answer = self._pipe.recv()
            elif left < patience:
                answer = OutOfTimeError()
            else:
                answer = HangError(f"no answer in {patience:g} seconds")
        except (EOFError, ConnectionError):
            # It closes the pipe a moment before it has a status.
            self._process.join(1)
            answer = WorkerError(f"the process ended with status {self._process.exitcode}")
        if isinstance(answer, Exception):
            self.stop()
            raise answer
        return answer

    def stop(self) -> None:
        """A process that ended by itself would first wait for its kernels."""
        if process := self._process:
            self._process = None
            process.kill()
            process.join(5)
            self._pipe.close()

    def _start(self) -> None:
        # CUDA does not survive a fork.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(self._create, self._log, theirs))
        self._process.start()
        theirs.close()
