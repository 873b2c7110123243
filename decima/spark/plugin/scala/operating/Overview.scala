package org.apache.spark.scheduler.decima

import org.apache.spark.scheduler.TaskScheduler

/** One line of the tab's queue. Its place is None if it has no task to launch. */
private final case class QueueRow(
    place: Option[Int],
    id: QueryId,
    description: String,
    expected: Option[ExpectedQuery],
    runningTasks: Int,
    waitedMs: Long,
    isOverdue: Boolean,
    reason: String)

/** What the tab and the metrics read of a plug-in that is at work. */
private final class Overview(
    scheduler: TaskScheduler,
    val settings: Settings,
    root: OrderedRoot,
    supervisor: Supervisor,
    memory: RunMemory) {

  def plannerState: Option[Planner.State.Value] = supervisor.planner.map(_.state)

  def knownPlans: Int = memory.plans

  def recognisedShare: Double = supervisor.knowledge.recognisedShare

  def situation: Situation = supervisor.situation

  /** The queries, in the order in which the next free slot would be offered to them. */
  def queue: Vector[QueueRow] = {
    val (plan, now) = (supervisor.plan, situation)
    val expected = now.queries.map(query => query.name -> query).toMap
    def row(query: Query, place: Option[Int], reason: String) = QueueRow(
      place, query.id, query.description, expected.get(query.id.toString), query.runningTasks, query.waitedMs,
      query.isOverdue, reason)
    scheduler.synchronized {
      val waiting = root.ourOrder.flatMap(supervisor.tracker.trackedAs).filter(_.hasTasksToLaunch).toVector
      val firstOf = waiting.groupBy(_.query).map { case (query, taskSets) => query -> taskSets.head }
      val queued = waiting.filter(taskSet => firstOf(taskSet.query) eq taskSet).zipWithIndex.map { case (taskSet, index) =>
        row(taskSet.query, Some(index + 1), reasonFor(taskSet, plan))
      }
      queued ++ supervisor.tracker.running.filterNot(firstOf.contains).map(row(_, None, "It has no task to launch"))
    }
  }

  private def reasonFor(taskSet: TrackedTaskSet, plan: Plan): String =
    supervisor.tracker.place(taskSet.taskSet, plan, situation.slots)._1 match {
      case _ if Sorting.sparkModes.contains(settings.scheduler) => s"The scheduler ${settings.scheduler} put it here"
      case Order.Tier.Relaunch => "A task that runs again goes first"
      case Order.Tier.Overdue => "It has waited too long, and is sure of some slots"
      case Order.Tier.Unplanned => "It is not in the latest plan"
      case _ => Reasons.ofPlace(plan.situation.queryOfWaiting(taskSet.id), plan)
    }
}
