"""What `trace` returns, and its two files (docs/formats.md)."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from decima.evaluation.tracing.chrome import trace_events
from decima.evaluation.tracing.decisions import Decision, Option, play_and_note
from decima.schedulers.schemes import Scheme
from decima.support.files import make_folder, refuse_unless_ours, starts_with, write_atomically
from decima.support.text import aligned, seconds
from spark_env.simulator.episode import Episode
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_SPANS
from spark_env.workload.jobs import Workload

if TYPE_CHECKING:
    import pandas as pd

DECISIONS, CHROME_TRACE = "decisions.jsonl", "trace.json"
_MARK = {"written_by": "decima trace", "format": 1}
_BEGINNING = json.dumps(_MARK).partition(",")[0]
_CHROME_BEGINNING = f'{{"otherData": {_BEGINNING}'
_DECISIONS_SHOWN = 12


class Trace:
    """One episode in detail. Printed, it is its first decisions."""

    def __init__(self, scheme: Scheme, episode: Episode, workload: Workload) -> None:
        tasks = int(episode.catalogue.jobs["unstarted_tasks"][episode.arrivals.job_in_workload].sum())
        if tasks > MAX_SPANS:
            raise InputError(f"the episode has {tasks:,} tasks, and a trace's limit is {MAX_SPANS:,}")
        self._episode, self._workload = episode, workload
        self._sim, self._decisions = play_and_note(scheme, episode)

    def __repr__(self) -> str:
        if not self._decisions:
            return "Spark's own modes sort the stages themselves, so there are no decisions to log."
        shown = self._decisions[:_DECISIONS_SHOWN]
        rows = [["chosen", "time, s", "offer", "candidates", "executors", "probability"], *map(_row, shown)]
        return f"The first {len(shown)} of {len(self._decisions):,} decisions:\n{aligned(rows)}"

    def to_frame(self) -> "pd.DataFrame":
        """A row for each option of each decision."""
        import pandas as pd

        rows = [
            (
                number,
                each.time_ms,
                each.offer,
                *option,
                is_chosen := index == each.chosen,
                each.executors * is_chosen,
            )
            for number, each in enumerate(self._decisions)
            for index, option in enumerate(each.options)
        ]
        columns = ["decision", "time_ms", "offer", *Option._fields, "chosen", "executors"]
        return pd.DataFrame(rows, columns=columns).convert_dtypes()

    def save(self, folder: str | Path) -> list[Path]:
        """Write the decision log and the Chrome trace, in place of any earlier ones there."""
        log, chrome = claim_trace_files(Path(folder))
        lines = (
            json.dumps(_MARK | {"decision": number} | each.as_entry())
            for number, each in enumerate(self._decisions)
        )
        write_atomically(log, (f"{line}\n".encode() for line in lines))
        write_atomically(chrome, map(str.encode, self._chrome_text()))
        return [log, chrome]

    def _chrome_text(self) -> Iterator[str]:
        yield f'{_CHROME_BEGINNING}, "format": {_MARK["format"]}}}, "displayTimeUnit": "ms", "traceEvents": ['
        for number, event in enumerate(trace_events(self._sim, self._episode, self._workload)):
            yield f"{',' * (number > 0)}\n{json.dumps(event, separators=(',', ':'))}"
        yield "\n]}\n"


def claim_trace_files(folder: Path) -> tuple[Path, Path]:
    log, chrome = make_folder(folder) / DECISIONS, folder / CHROME_TRACE
    refuse_unless_ours(
        log, lambda path: starts_with(path, _BEGINNING) or (path.is_file() and not path.stat().st_size)
    )
    refuse_unless_ours(chrome, lambda path: starts_with(path, _CHROME_BEGINNING))
    return log, chrome


def _row(decision: Decision) -> list[str]:
    option = decision.options[decision.chosen]
    chosen = "decline" if option.job is None else f"job {option.job} ({option.name}) stage {option.stage}"
    counts = (decision.offer, len(decision.options) - 1, decision.executors)
    probability = "" if option.probability is None else f"{option.probability:.2f}"
    return [chosen, seconds(decision.time_ms / 1000), *map("{:,}".format, counts), probability]
