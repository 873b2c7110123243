package org.apache.spark.scheduler.decima

/** What a client has asked for its query. The deadline counts from the query's first stage. */
private final case class Urgency(weight: Double = 1, deadlineMs: Option[Long] = None)

/** What is known of a query from its first stage on. */
private final case class Arrival(name: String, timeMs: Long, isSql: Boolean, urgency: Urgency)

/** How far one attempt at a stage has got. A task that has failed counts as unstarted again. */
private final case class TaskSetStatus(
    /** Its stage and attempt, as in `7.0`. */
    id: String,
    submittedMs: Long,
    tasks: Int,
    started: Int,
    ended: Int,
    /** The time that the ended tasks took, in all. */
    endedMs: Long,
    /** The time that the others have taken so far. */
    runningMs: Long,
    lastLaunchMs: Long,
    lastEndMs: Long,
    /** It has succeeded, failed or been cancelled, and will launch no more tasks. */
    isOver: Boolean,
    givesResult: Boolean) {

  def hasSucceeded: Boolean = ended == tasks

  def hasTasksToLaunch: Boolean = !isOver && started < tasks

  /** Its tasks, less any that it has left undone for good. */
  def effectiveTasks: Int = if (isOver) math.max(1, started) else tasks
}

/** What has changed in a query. Its task sets come in the order of their submission. */
private final case class QueryUpdate(
    arrival: Arrival,
    plan: Option[SqlPlan],
    taskSets: Seq[TaskSetStatus],
    hasEnded: Boolean)
