"""An agent process: reads a setup and then tasks from its input, and writes each task's result or failure."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import BinaryIO

from decima.workers.messages import Failure, Packed


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A signal is a death, and no fault of the unit.
    # Libraries print now and then, which would corrupt the replies.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, messages), daemon=True).start()
    try:
        for reply in _replies(messages):
            pickle.dump(reply, output, pickle.HIGHEST_PROTOCOL)
            output.flush()
    except Exception:
        traceback.print_exc()
        os._exit(1)  # An orderly exit would trip over the thread that is reading the input.


def _replies(messages: queue.SimpleQueue[bytes]) -> Iterator[bytes | Failure]:
    setup: object = Packed(messages.get())
    while True:
        task = messages.get()
        reply: bytes | Failure
        try:
            if isinstance(setup, Packed):  # Unpacked here, so that a fault in it is reported as the task's.
                setup = pickle.loads(setup)
            function, argument = pickle.loads(task)
            reply = pickle.dumps(function(setup, argument), pickle.HIGHEST_PROTOCOL)
        except BaseException as error:
            reply = Failure.of(error)
        yield reply


def _listen(source: BinaryIO, messages: queue.SimpleQueue[bytes]) -> None:
    """Queue the messages, and exit at once when the input closes, as it does however the trainer ends."""
    try:
        while True:
            messages.put(pickle.load(source))
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    os._exit(0)


if __name__ == "__main__":
    main()
