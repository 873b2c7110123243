"""The few sentences at the top of a report."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from decima.evaluation.replay import POOR_ERROR
from decima.schedulers.settings import SPARK_POOLS
from decima.spark.report.causes import main_causes, stage_words, why_slow
from decima.spark.report.cautions import cautions
from decima.spark.report.recommendation import Recommendation
from decima.spark.report.study import Group, Study
from decima.spark.report.wording import (
    NO_BREAK,
    amount,
    cost_movement,
    counted,
    duration,
    percent,
    sentence,
    unbroken,
)

GROUPS_IN_FULL = 3
_MANY_LOST = 0.1
_MUCH_OF_THE_WORK, _MOST_OF_THE_WORK = 0.1, 0.5
_FAILED_WORK = "What ran of that work counts in every figure, and a run that succeeds may need more."
_TERMINAL_WIDTH = 100


class Point(NamedTuple):
    title: str
    text: str


class Headline(NamedTuple):
    """The report's answer: one sentence, and the warnings and points below it."""

    headline: str
    warnings: list[str]
    points: list[Point]

    def __str__(self) -> str:
        lines = [*self.warnings, *(f"{title}: {text}" for title, text in self.points)]
        wrapper = textwrap.TextWrapper(_TERMINAL_WIDTH, initial_indent="- ", subsequent_indent="  ")
        wrapped = (wrapper.fill(unbroken(line)) for line in lines)
        return "\n".join([self.headline, *wrapped]).replace(NO_BREAK, " ")


def application_count(study: Study) -> int:
    return sum(len(group.applications) for group in study.groups)


def has_several_applications(study: Study) -> bool:
    return application_count(study) > 1


def recommendation(study: Study, group: Group) -> Recommendation | None:
    return group.advice and Recommendation(group, group.advice, study.target, has_several_applications(study))


def group_name(group: Group) -> str:
    first, *others = group.applications
    return f"{first} and {len(others):,} like it" if others else first


def answer_to(study: Study) -> Headline:
    advised = [advice for group in study.groups if (advice := recommendation(study, group))]
    if not advised:
        return _withheld(study)
    headline, points = _for_one(advised[0]) if len(study.groups) == 1 else _for_several(study, advised)
    points += [*_sharing(study, advised), *_causes(study)]
    if not (failure := _failure(study)):
        return Headline(headline, _warnings(study), points)
    if sum(query.work_share for query in study.trust.incomplete) > _MOST_OF_THE_WORK:
        return Headline(failure, [_FAILED_WORK, *_warnings(study)], [Point("Size", headline), *points])
    return Headline(headline, [f"{failure} {_FAILED_WORK}", *_warnings(study)], points)


def _failure(study: Study) -> str | None:
    """A sentence on the queries that did not succeed, if they did much of the work."""
    incomplete = study.trust.incomplete
    if (share := sum(query.work_share for query in incomplete)) < _MUCH_OF_THE_WORK:
        return None
    first, *others = incomplete
    place = f" in {first.application}" if has_several_applications(study) else ""
    verbs = dict.fromkeys("failed" if query.has_failed else "had not ended" for query in incomplete)
    who = f"{first.query}{place}" + (f" and {len(others):,} more" if others else "")
    return sentence(f"{who} {' or '.join(verbs)}, after {share:.1%} of all the work")


def _withheld(study: Study) -> Headline:
    trust = study.trust
    warning = (
        f"Replayed query times are {percent(trust.replay_error)} off the recorded ones, and advice needs "
        f"{percent(POOR_ERROR)} or less. A prediction for another size or scheduler would be a guess."
    )
    worst = [
        f"{query.query} took {duration(query.recorded_s)} and replays in {duration(query.replayed_s)}"
        for query in trust.worst_replayed(2)
        if abs(query.replayed_s - query.recorded_s) > POOR_ERROR * query.recorded_s
    ]
    remedies = []
    if idle := trust.idle_slots:
        remedies.append(
            f"In stage {idle.stage} of {idle.query}, tasks waited while {idle.idle_slots:,} of "
            f"{counted(idle.slots, 'slot')} were idle. Spark does that when it waits for data locality, "
            "so try spark.locality.wait=0s, or spread the data over more hosts."
        )
    if trust.lost_queries:
        remedies.append(
            f"The replay lacks {counted(trust.lost_queries, 'query')} that the log holds only in part, "
            "and that may have held slots."
        )
    if needs_pool_file(study):
        remedies.append(
            "The applications use FAIR pools, whose weights no log records, so pass your fairscheduler.xml "
            "as --pool_file."
        )
    unknown = "The log does not show why. The model lacks something that decided when tasks ran."
    points = [Point("Furthest off", sentence(", and ".join(worst)))] if worst else []
    points += [Point("Why", " ".join(remedies) or unknown), *_causes(study)]
    return Headline("No advice: these logs replay too poorly to trust a prediction.", [warning], points)


def needs_pool_file(study: Study) -> bool:
    return not study.has_pool_file and any(
        group.named_pools and group.today.scheduler == SPARK_POOLS for group in study.groups
    )


def _for_one(advice: Recommendation) -> tuple[str, list[Point]]:
    name = advice.statistics[0]
    is_faster = advice.choice.time_s(name) < (1 - advice.margin) * advice.today.time_s(name)
    shows_trade_offs = not (advice.sizing.meets_target or advice.sizing.ungranted)
    texts = {
        "Gain" if is_faster or advice.sizing.ungranted else "Speed": advice.gain(),
        "Cost": advice.cost(),
        "More room": advice.more_room(),
        "Take care": " ".join(cautions(advice)),
        "Trade-off": " ".join(advice.trade_offs(only_good_value=True)) if shows_trade_offs else "",
        "Scheduler": advice.scheduler(),
    }
    points = [Point(title, text) for title, text in texts.items() if text]
    if not (missed := advice.missed_target()):
        return advice.action(), points
    points[0] = Point("Best value", f"{advice.action()} {advice.gain()}")
    return sentence(missed), [Point("The floor", advice.floor()), *points]


def _for_several(study: Study, advised: Sequence[Recommendation]) -> tuple[str, list[Point]]:
    def share_of_all(among: Sequence[Recommendation], word_for_all: str) -> str:
        count, total = sum(len(advice.group.applications) for advice in among), application_count(study)
        return f"{word_for_all if count == total else f'{count:,}'} of the {total:,} applications"

    changed = [advice for advice in advised if advice.is_change]
    missed = [advice for advice in advised if advice.missed_target()]
    cramped = [advice for advice in advised if advice.sizing.ungranted]
    if missed:
        headline = f"{missed[0].missed_target()} for {share_of_all(missed, 'any')}."
    elif cramped and not changed:
        headline = f"Ask for more room on the cluster for {share_of_all(cramped, 'each')}."
    else:
        verb = "Change" if changed else "Keep"
        headline = f"{verb} the settings of {share_of_all(changed or advised, 'each')}."
    first = list(dict.fromkeys([*missed[:1], *changed, *cramped, *advised]))[:GROUPS_IN_FULL]
    points = [
        Point(
            group_name(advice.group),
            advice.floor() if advice in missed else f"{advice.action()} {advice.gain()}",
        )
        for advice in first
    ]
    price = study.price or 1
    before = price * sum(advice.today.slot_hours for advice in advised)
    after = price * sum(advice.choice.slot_hours for advice in advised)
    moves = cost_movement(before, after, bool(study.price))
    rest = " The section on size has every application." if len(first) < len(study.groups) else ""
    points.append(Point("Cost", f"In all, {moves}.{rest}"))
    if all(advice.group.is_script and not advice.group.may_follow_clock for advice in advised):
        points.append(Point("Scheduler", "Each application is a script, so no order of queries can help."))
    return headline, points


def _sharing(study: Study, advised: Sequence[Recommendation]) -> list[Point]:
    shared, own_hours = study.shared_cluster, sum(advice.choice.slot_hours for advice in advised)
    if not shared or shared.slot_hours >= (1 - max(advice.margin for advice in advised)) * own_hours:
        return []
    text = (
        f"Run through one driver in FAIR mode, all the queries would need {counted(shared.slots, 'slot')} "
        f"and {amount(shared.slot_hours)} slot-hours, against {amount(own_hours)} on their own clusters."
    )
    return [Point("One shared cluster", text)]


def _causes(study: Study) -> list[Point]:
    text, stragglers = why_slow(study.time.spent), study.time.stragglers
    if stragglers and any(part.key == "stragglers_s" for part in main_causes(study.time.spent)):
        text += f" The worst straggler is in {stage_words(stragglers[0], has_several_applications(study))}."
    return [Point("Main causes", text)] if text else []


def _warnings(study: Study) -> list[str]:
    warnings, trust = [], study.trust
    if poor := [name for group in study.groups if not group.advice for name in group.applications]:
        warnings.append(
            f"There is no advice for {counted(len(poor), 'application')} whose replay is over "
            f"{percent(POOR_ERROR)} off the record, such as {poor[0]}."
        )
    if trust.lost_queries > _MANY_LOST * (total := trust.lost_queries + len(trust.queries)):
        warnings.append(
            f"The advice leaves out {trust.lost_queries:,} of the {total:,} queries, as the log lacks "
            "some of their tasks, and allows no slots for that work."
        )
    return warnings
