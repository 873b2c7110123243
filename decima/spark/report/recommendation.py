"""Puts the advice for one group of applications into words."""

from collections import Counter
from operator import methodcaller

from decima.schedulers.settings import LEARNED, LEARNING_SRPT, SPARK_FAIR, SPARK_POOLS
from decima.spark.report.applications import SPARK_FIFO, SRPT
from decima.spark.report.causes import floor_words
from decima.spark.report.options import SizingOption
from decima.spark.report.schedulers import Schedulers, is_better
from decima.spark.report.study import Advice, Group
from decima.spark.report.target import MEAN, P95, TOTAL, Target, described
from decima.spark.report.wording import (
    amount,
    cost_prediction,
    counted,
    duration,
    listed,
    movement,
    percent,
    prediction,
    ratio,
    sentence,
    span,
)

SCHEDULER_NAMES = {
    SPARK_FIFO: "FIFO",
    SPARK_FAIR: "FAIR, a pool for each query",
    SPARK_POOLS: "FAIR, your pools",
    LEARNING_SRPT: "Decima's jar alone",
    SRPT: "Decima's jar with a workload",
    LEARNED: "Decima's learned policy",
}
SCHEDULER_IN_PROSE = SCHEDULER_NAMES | {SPARK_FAIR: "FAIR", SPARK_POOLS: "your FAIR pools"}


def size_words(group: Group, executors: int) -> str:
    return counted(executors, "core" if group.is_local else "executor")


def mixed_size_words(group: Group) -> str | None:
    """Today's executors, if they differ in size."""
    if len(sizes := Counter(group.executor_sizes)) < 2:
        return None
    kinds = [f"{count:,} of {counted(slots, 'slot')}" for slots, count in sizes.items()]
    return f"{counted(sizes.total(), 'executor')} ({listed(kinds)})"


def cluster_words(group: Group, option: SizingOption) -> str:
    return ("up to " if option.dynamic else "") + size_words(group, option.executors)


def time_moves(statistic: str, before: SizingOption, after: SizingOption, margin: float) -> str:
    moves = prediction(before.time_s(statistic), after.time_s(statistic), after.range_s(statistic), margin)
    return f"the {described(statistic)} {moves}"


def cost_moves(before: SizingOption, after: SizingOption) -> str:
    return cost_prediction(before.paid, after.paid, after.paid_range, bool(before.cost))


class Recommendation:
    def __init__(self, group: Group, advice: Advice, target: Target | None, has_others: bool) -> None:
        """`has_others` says that the logs hold more applications than one."""
        self.group, self.target, self.has_others = group, target, has_others
        self.schedulers, self.sizing, self.margin = advice.schedulers, advice.sizing, advice.margin
        self.settings = advice.settings
        self.today, self.choice = group.today, advice.sizing.recommended
        self.is_change = self.choice != self.today
        usual = [TOTAL] if group.is_script else [MEAN, P95]
        self.statistics = list(dict.fromkeys([target.statistic, *usual] if target else usual))
        """The statistics that matter here, with the one that decides first."""

    @property
    def other_sizes(self) -> list[SizingOption]:
        """The safe options with the advised scheduler and way of allocating, from the smallest up."""
        return [
            option for option in self.sizing.options_on(self.choice.curve) if option not in self.sizing.unsafe
        ]

    def action(self) -> str:
        if self.is_change:
            return sentence(", and ".join(filter(None, [self._scheduler_change(), self._size_change()])))
        if self.sizing.ungranted:
            return self._ask_for_room()
        if self.today.dynamic:
            return "Keep dynamic allocation as it is."
        size = mixed_size_words(self.group) or size_words(self.group, self.today.executors)
        return f"Keep the cluster as it is, at {size}."

    def gain(self) -> str:
        name = self.statistics[0]
        target = self.target if self.sizing.meets_target else None
        meets = f", which meets the target of {target.limit}" if target else ""
        if self.is_change:
            first, *others = (
                self._moves(statistic, self.today, self.choice) for statistic in self.statistics[:2]
            )
            return " ".join(map(sentence, [*self._room_for_stream(), first + meets, *others]))
        if self.sizing.ungranted:
            return self._gain_from_room(self.sizing.ungranted)
        rivals = (
            f"No other cluster meets it safely and saves over {percent(self.margin)}."
            if meets
            else "No other size saves cost without losing time, or gains enough time to be worth its cost."
        )
        time, next_time = duration(self.today.time_s(name)), span(self.today.range_s(name))
        now = f"The {described(name)} is {time}, and should be {next_time} in another run{meets}."
        return f"{now} {rivals}{self._why_no_fewer()}"

    def _room_for_stream(self) -> list[str]:
        if not self.group.needs_room or self.choice.slots <= self.today.slots:
            return []
        share = percent(self.group.running_share)
        return [f"the batches run for {share} of their trigger's interval, and this gives them room to spare"]

    def more_room(self) -> str:
        """What a cluster that granted more would add to the advised change."""
        if not (self.is_change and self.sizing.ungranted):
            return ""
        return f"{self._ask_for_room()} {self._gain_from_room(self.sizing.ungranted)}"

    def _ask_for_room(self) -> str:
        granted = size_words(self.group, self.today.executors)
        return f"Ask for more room on the cluster: it granted {granted}, and the settings allow more."

    def _gain_from_room(self, ungranted: SizingOption) -> str:
        moves = self._moves(self.statistics[0], self.choice, ungranted)
        return f"With {cluster_words(self.group, ungranted)}, {moves}. No Spark setting can bring that."

    def _why_no_fewer(self) -> str:
        group, fewer = self.group, self.today.executors - 1
        if 0 < fewer * group.executor_slots < group.fewest_slots:
            return f" Some stage could never start on under {counted(group.fewest_slots, 'slot')}."
        if any(option.executors == fewer for option in self.sizing.unsafe):
            return " A smaller one would have too little room to keep up with the work as it comes."
        return ""

    def cost(self) -> str:
        today, choice, runs = self.today, self.choice, len(self.group.applications)
        if self.group.is_stream:
            return self.cost_change(today, choice)
        words = cost_moves(today, choice)
        if not self.is_change:
            words = f"the cost is {amount(today.paid)}{'' if today.cost else ' slot-hours'}"
        words = f"For {'the logged queries' if runs == 1 else f'all {runs:,} runs'}, {words}"
        if choice.cost:
            words += " at your price"
        if choice.cost and runs == 1 and not self.group.is_script:
            hourly = amount(3600 * ratio(choice.cost, choice.total_s))
            words += f". The cluster {'then ' if self.is_change else ''}costs {hourly} an hour"
        return f"{words}. Today the slots are busy {percent(self.group.busy_share)} of the time."

    def cost_change(self, before: SizingOption, after: SizingOption) -> str:
        if not self.group.is_stream:
            return sentence(cost_moves(before, after))
        was, now = map(self._cost_of_an_hour, (before, after))
        moves = cost_prediction(was, now, (now, now), bool(after.cost))
        return f"A stream never ends sooner, and is paid for by the hour. For each hour, {moves}."

    def _cost_of_an_hour(self, option: SizingOption) -> float:
        mean_slots = 3600 * ratio(option.slot_hours, option.total_s * len(self.group.applications))
        return (mean_slots if option.dynamic else option.slots) * ratio(option.paid, option.slot_hours)

    def missed_target(self) -> str | None:
        if not self.target or self.sizing.meets_target or self.sizing.cheapest_for_target:
            return None
        is_close = self.sizing.floor.time_s <= self.target.limit_s
        return f"No cluster {'is sure to reach' if is_close else 'reaches'} {self.target}"

    def floor(self) -> str:
        floor = self.sizing.floor
        return (
            f"At the tasks' recorded speed, no number of executors brings the {described(floor.statistic)} "
            f"below {duration(floor.time_s)}. {floor_words(floor, self.has_others)}"
        )

    def scheduler(self) -> str:
        if self.schedulers and self.schedulers.is_plugged_in:
            return self._gain_from_plug_in(self.schedulers)
        if self.schedulers:
            return f"{self._scheduler_in_spark(self.schedulers)} {self._our_scheduler(self.schedulers)}"
        if self.group.queries == len(self.group.applications):
            return "With only one query in an application, no order of queries can help."
        if self.group.may_follow_clock:
            return "No two queries ran at the same time, so no order of queries can help."
        return "This is a script: each query starts after the last one ends, so no order of queries can help."

    def trade_offs(self, *, only_good_value: bool = False) -> list[str]:
        """The best value among the clearly cheaper sizes, and among the clearly faster ones."""
        name, choice, clearly = self.statistics[0], self.choice, 1 - 2 * self.margin

        time_and_cost = methodcaller("time_and_cost", name)
        # A gain that today's own settings show in the model comes from the model.
        rivals = [choice] if self.is_change else [choice, self.sizing.model_of_today]
        most_hours = clearly * min(rival.slot_hours for rival in rivals)
        most_s = clearly * min(rival.time_s(name) for rival in rivals)
        cheaper = [other for other in self.other_sizes if other.slot_hours < most_hours]
        faster = [other for other in self.other_sizes if other.time_s(name) < most_s]
        best = dict.fromkeys(min(options, key=time_and_cost) for options in (cheaper, faster) if options)
        return [
            f"With {cluster_words(self.group, option)} instead of {choice.executors:,}, "
            f"{cost_moves(choice, option)}, and {self._moves(name, choice, option)}."
            for option in best
            if not only_good_value or time_and_cost(option) < (1 - self.margin) * time_and_cost(choice)
        ]

    def _moves(self, statistic: str, before: SizingOption, after: SizingOption) -> str:
        return time_moves(statistic, before, after, self.margin)

    def _scheduler_change(self) -> str | None:
        if self.choice.scheduler == self.today.scheduler:
            return None
        if self.choice.scheduler == SPARK_FIFO:
            return "switch to FIFO scheduling"
        if self.today.scheduler == SPARK_POOLS:
            return "give each query its own FAIR pool"
        return "switch to FAIR with a pool for each query"

    def _size_change(self) -> str | None:
        today, choice = self.today, self.choice
        if choice.on_recorded_executors:
            return None
        size = size_words(self.group, choice.executors)
        if choice.dynamic and today.dynamic:
            grows = choice.executors > today.executors
            words = f"let dynamic allocation grow to {size}" if grows else f"cap dynamic allocation at {size}"
        elif choice.dynamic:
            words = f"turn on dynamic allocation with up to {size}"
        elif today.dynamic:
            words = f"replace dynamic allocation with a fixed {size}"
        elif choice.executors == today.executors and not mixed_size_words(self.group):
            words = f"hold {size} from start to end"
        elif mixed := mixed_size_words(self.group):
            words = f"run on {size} of {counted(self.group.executor_slots, 'slot')} instead of {mixed}"
        else:
            words = f"run on {size} instead of {today.executors:,}"
        return f"{words} in each application" if len(self.group.applications) > 1 else words

    def _scheduler_in_spark(self, schedulers: Schedulers) -> str:
        is_advised = self.choice.scheduler != self.today.scheduler
        name = self.choice.scheduler if is_advised else schedulers.best_in_spark
        if name == self.today.scheduler:
            return self._why_no_other_mode(schedulers)
        contender = schedulers.contender(name)
        faster = counted(contender.faster_queries, "query")
        who = f"{faster} would be faster, and {contender.slower_queries:,} slower."
        if contender.option == self.choice:
            return f"With {SCHEDULER_IN_PROSE[name]}, {who}"
        words = (
            f"With {SCHEDULER_IN_PROSE[name]} alone, {self._moves(MEAN, self.today, contender.option)}: {who}"
        )
        if is_advised or not self.sizing.meets_target:
            return words
        return f"{words} It is not advised here, because it makes the target harder to meet."

    def _why_no_other_mode(self, schedulers: Schedulers) -> str:
        rivals = (schedulers.contender(name).option for name in schedulers.in_spark[1:])
        rival = min(rivals, key=lambda option: option.mean_s)
        if rival.mean_s >= (1 - self.margin) * self.today.mean_s:
            return "At today's size, no other mode of Spark's brings a clear gain."
        return (
            f"With {SCHEDULER_IN_PROSE[rival.scheduler]} alone, {self._moves(MEAN, self.today, rival)}, "
            f"but {self._moves(P95, self.today, rival)}."
        )

    def _gain_from_plug_in(self, schedulers: Schedulers) -> str:
        gains = (
            f"Against {SCHEDULER_IN_PROSE[rival.scheduler]}, the {described(MEAN)} "
            f"{movement(rival.mean_s, self.today.mean_s, self.margin)}."
            for rival in (schedulers.contender(name).option for name in (SPARK_FIFO, SPARK_FAIR))
            if rival != self.today
        )
        return f"It ran under the plug-in, as {SCHEDULER_IN_PROSE[self.today.scheduler]}. {' '.join(gains)}"

    def _our_scheduler(self, schedulers: Schedulers) -> str:
        """The jar alone takes the least to set up, so another is named only where that gains nothing."""
        in_spark = schedulers.contender(schedulers.best_in_spark).option
        for name in (LEARNING_SRPT, schedulers.best_of_ours):
            if is_better(ours := schedulers.contender(name).option, in_spark, self.margin):
                return (
                    f"{SCHEDULER_NAMES[name]} would bring the mean to {span(ours.mean_range_s)}, "
                    "as a plug-in for Spark 3.5 and 4."
                )
        return "Decima's own schedulers would add nothing clear."
