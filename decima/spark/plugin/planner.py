"""The process that the driver starts. It answers on standard input and output, and opens no port."""

import contextlib
import gc
import json
import os
import queue
import signal
import sys
import threading
import traceback
from typing import Any, BinaryIO

from spark_env.support.errors import InputError, RunError


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in a shell is meant for the query.
    # Linux shares processors between sessions first, so the driver's many threads cannot crowd this out.
    with contextlib.suppress(AttributeError, PermissionError):
        os.setsid()
    # Whatever a user's scheduler prints goes to the driver's log, and not among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), lines), daemon=True).start()
    try:
        from decima.spark.plugin.session import Session

        session = Session(json.loads(lines.get()))
        gc.freeze()  # A full collection would otherwise walk all of numba in the middle of a plan.
        _send(answers, {"plan": None})
        while True:
            _send(answers, session.answer(lines.get()))
    except (InputError, RunError) as error:
        _send(answers, {"error": str(error)})
    except Exception:
        _send(answers, {"error": traceback.format_exc()})
    sys.stderr.flush()
    os._exit(1)


def _listen(news: BinaryIO, lines: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes however the driver ends. This thread sees that even if a scheduler is stuck."""
    for line in news:
        lines.put(line)
    os._exit(0)


def _send(answers: BinaryIO, reply: dict[str, Any]) -> None:
    answers.write(json.dumps(reply).encode() + b"\n")
    answers.flush()


if __name__ == "__main__":
    main()
