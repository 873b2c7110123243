"""The process that the driver starts. It talks on standard input and output, and opens no port."""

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
    # Whatever a user's scheduler prints goes to the driver's log, and not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_lines, args=(os.fdopen(os.dup(0), "rb"), lines), daemon=True).start()
    try:
        from decima.spark.plugin.message_handler import MessageHandler

        handler = MessageHandler(json.loads(lines.get()))
        gc.freeze()  # A full collection would otherwise walk all of numba in the middle of a plan.
        _send(replies, handler.welcome)
        while True:
            _send(replies, handler.handle(lines.get()))
    except (InputError, RunError) as error:
        _send(replies, {"error": str(error)})
    except Exception:
        _send(replies, {"error": traceback.format_exc()})
    sys.stderr.flush()
    os._exit(1)


def _read_lines(stream: BinaryIO, lines: queue.SimpleQueue[bytes]) -> None:
    """Pass on the driver's lines, and exit when its pipe closes, even if a scheduler is stuck."""
    for line in stream:
        lines.put(line)
    os._exit(0)


def _send(replies: BinaryIO, reply: dict[str, Any]) -> None:
    replies.write(json.dumps(reply).encode() + b"\n")
    replies.flush()


if __name__ == "__main__":
    main()
