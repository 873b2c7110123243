"""An agent process: reads a setup and then tasks from its input, and writes each task's result."""

import os
import pickle
import queue
import sys
import threading
import traceback
from typing import Any, BinaryIO

from spark_env.errors import InputError


def main() -> None:
    # Libraries print now and then, which would corrupt the results.
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, messages), daemon=True).start()
    setup = messages.get()
    try:
        while True:
            function, argument = messages.get()
            try:
                reply = function(setup, argument)
            except InputError as error:
                reply = error
            pickle.dump(reply, results, pickle.HIGHEST_PROTOCOL)
            results.flush()
    except Exception:
        traceback.print_exc()
        os._exit(1)  # An orderly exit would trip over the thread that is reading the input.


def _listen(source: BinaryIO, messages: queue.SimpleQueue[Any]) -> None:
    """The input closes when the trainer ends, however it ends, and the agent then goes at once."""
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
