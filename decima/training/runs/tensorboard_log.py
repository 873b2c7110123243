"""Writes the metrics for TensorBoard, when that extra is installed."""

import importlib.util
import io
import time
from pathlib import Path

from decima.support.files import append
from decima.training.algorithm.events import Event, IterationDone, Started
from decima.training.runs.metrics import metrics_line
from decima.training.settings import TrainConfig

_NOT_CURVES = ("iteration", "rl_iteration", "phase", "wall_s")


def tensorboard_is_installed() -> bool:
    return importlib.util.find_spec("tensorboard") is not None


class TensorBoardLog:
    """A callback that writes TensorBoard's records itself, as its summary writers would load TensorFlow."""

    def __init__(self, folder: Path, config: TrainConfig) -> None:
        self._path = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._config = config

    def __call__(self, event: Event) -> None:
        from tensorboard.compat.proto.event_pb2 import Event as Record
        from tensorboard.compat.proto.event_pb2 import SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        record = Record(wall_time=time.time(), step=event.state.iteration)
        records = [record]
        if isinstance(event, Started):
            record.file_version = "brain.Event:2"
            # Tells TensorBoard to forget the iterations that a resumed run repeats.
            records.append(Record(step=record.step + 1, session_log=SessionLog(status=SessionLog.START)))
        elif isinstance(event, IterationDone):
            for name, value in metrics_line(self._config, event, wall_s=0).items():
                if name not in _NOT_CURVES:
                    record.summary.value.add(tag=name, simple_value=value)
        else:
            return
        content = io.BytesIO()
        for record in records:
            RecordWriter(content).write(record.SerializeToString())
        self._path.parent.mkdir(exist_ok=True)
        append(self._path, content.getvalue())
