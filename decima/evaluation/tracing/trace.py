"""What `trace` returns, and its two files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from decima.evaluation.tracing.chrome import trace_events
from decima.evaluation.tracing.decisions import Decision, Option, play_and_note
from decima.schedulers.schemes import Scheme
from decima.support.our_files import OutputClaim, claiming
from decima.support.text import aligned, seconds
from spark_env.simulator.drivers import split_by_driver
from spark_env.simulator.episode import Episode
from spark_env.support.errors import InputError
from spark_env.support.limits import MAX_SPANS
from spark_env.workload.jobs import Workload

if TYPE_CHECKING:
    import pandas as pd

DECISIONS, CHROME_TRACE = "decisions.jsonl", "trace.json"
_MARK = {"written_by": "decima trace", "format": 1}
_DECISIONS_SHOWN = 12


class Trace:
    """One episode in detail. Printed, it is its first decisions."""

    def __init__(self, scheme: Scheme, episode: Episode, workload: Workload) -> None:
        tasks = int(episode.catalogue.jobs["unstarted_tasks"][episode.arrivals.job_in_workload].sum())
        if tasks > MAX_SPANS:
            raise InputError(f"the episode has {tasks:,} tasks, and a trace's limit is {MAX_SPANS:,}")
        self._episode, self._workload = episode, workload
        played = [(driver, *play_and_note(scheme, driver)) for driver in split_by_driver(episode)]
        self._played = [(driver, sim) for driver, sim, _ in played]
        self._decisions = sorted(
            (decision for *_, decisions in played for decision in decisions), key=attrgetter("time_ms")
        )

    def __repr__(self) -> str:
        if not self._decisions:
            return "Spark's own modes sort the stages themselves, so there are no decisions to log."
        shown = self._decisions[:_DECISIONS_SHOWN]
        header = ["chosen", "time, s", "offer", "candidates", "executors"]
        if any(decision.tried for decision in self._decisions):
            rows = [
                [*header, "futures", "expected cost"],
                *chain.from_iterable(map(_rows_with_trials, shown)),
            ]
        else:
            rows = [[*header, "probability"], *map(_row_with_probability, shown)]
        return f"The first {len(shown)} of {len(self._decisions):,} decisions:\n{aligned(rows)}"

    def to_frame(self) -> "pd.DataFrame":
        """A row for each option of each decision."""
        import pandas as pd

        rows = []
        for number, decision in enumerate(self._decisions):
            for index, option in enumerate(decision.options):
                is_chosen = index == decision.chosen
                executors = decision.executors if is_chosen else 0
                cost = min(
                    (tried.expected_cost for tried in decision.tried if tried.option == index), default=None
                )
                rows.append((number, decision.time_ms, decision.offer, *option, is_chosen, executors, cost))
        columns = ["decision", "time_ms", "offer", *Option._fields, "chosen", "executors", "expected_cost"]
        frame = pd.DataFrame(rows, columns=columns).convert_dtypes()
        return frame if frame["expected_cost"].notna().any() else frame.drop(columns="expected_cost")

    def save(self, folder: str | Path) -> list[Path]:
        """Write the decision log and the Chrome trace, in place of any earlier ones there."""
        log, chrome = Path(folder, DECISIONS), Path(folder, CHROME_TRACE)
        with claiming_trace(Path(folder)) as claim:
            return claim.write(
                {log: map(str.encode, self._log_text()), chrome: map(str.encode, self._chrome_text())}
            )

    def _log_text(self) -> Iterator[str]:
        for number, decision in enumerate(self._decisions):
            yield json.dumps(_MARK | {"decision": number} | decision.as_entry()) + "\n"

    def _chrome_text(self) -> Iterator[str]:
        yield f'{{"otherData": {json.dumps(_MARK)}, "displayTimeUnit": "ms", "traceEvents": ['
        for number, event in enumerate(trace_events(self._played, self._episode, self._workload)):
            yield (",\n" if number else "\n") + json.dumps(event, separators=(",", ":"))
        yield "\n]}\n"


@contextmanager
def claiming_trace(folder: Path) -> Iterator[OutputClaim]:
    """Claim a trace's two files around the work that fills them."""
    with claiming(folder / CHROME_TRACE, "trace") as claim:
        claim.check([folder / DECISIONS, folder / CHROME_TRACE])
        yield claim


def _row(decision: Decision) -> list[str]:
    counts = (decision.offer, len(decision.options) - 1, decision.executors)
    chosen = _described(decision.options[decision.chosen])
    return [chosen, seconds(decision.time_ms / 1000), *map("{:,}".format, counts)]


def _row_with_probability(decision: Decision) -> list[str]:
    probability = decision.options[decision.chosen].probability
    return [*_row(decision), "" if probability is None else f"{probability:.2f}"]


def _rows_with_trials(decision: Decision) -> list[list[str]]:
    """The decision, and under it the other answers that were played out."""
    rows = [[*_row(decision), "", ""]]
    for tried in decision.tried:
        figures = [f"{tried.futures:,}", f"{tried.expected_cost:,.2f}"]
        if tried[:3] == (decision.chosen, decision.executors, decision.exec_class):
            rows[0][-2:] = figures
        else:
            option = _described(decision.options[tried.option])
            rows.append([f"  not {option}", "", "", "", f"{tried.executors:,}", *figures])
    return rows


def _described(option: Option) -> str:
    return "decline" if option.job is None else f"job {option.job} ({option.name}) stage {option.stage}"
