package org.apache.spark.scheduler.decima

/** How a plan is followed at an offer. The simulator's `queue.py` and `waiting.py` have the same rules. */
private object Order {
  /** A task set's place in a plan, and how many of its tasks the plan wants running. */
  final case class Planned(place: Int, tasks: Int)

  /** An overdue query's running tasks, and when they last changed, so that such queries can take turns. */
  final case class Overdue(runningTasks: Int, changedAt: Long)

  /** All that decides a task set's place. */
  final case class Standing(
      planned: Option[Planned],
      runningTasks: Int,
      overdue: Option[Overdue],
      hasRetry: Boolean,
      hasLaunchedAll: Boolean)

  object Tier extends Enumeration {
    val Relaunch, Overdue, UnderCount, OverCount, Unplanned = Value
  }

  /** Half of an equal share, so that plans still count where most queries are overdue. */
  def guaranteedSlots(slots: Int, queries: Int): Int = math.max(1, slots / (2 * math.max(1, queries)))

  /** The lowest goes first, and ties go in FIFO order. */
  def place(standing: Standing, guarantee: Int): (Tier.Value, Long) = standing match {
    case _ if standing.hasRetry => (Tier.Relaunch, 0L)
    case Standing(_, _, Some(overdue), _, _) if overdue.runningTasks < guarantee => (Tier.Overdue, overdue.changedAt)
    case Standing(Some(planned), running, _, _, _) =>
      (if (running < planned.tasks) Tier.UnderCount else Tier.OverCount, planned.place.toLong)
    // All that it can want is a speculative copy, which no plan knows of.
    case _ if standing.hasLaunchedAll => (Tier.Relaunch, 0L)
    case _ => (Tier.Unplanned, 0L)
  }
}
