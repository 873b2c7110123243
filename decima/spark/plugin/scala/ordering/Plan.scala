package org.apache.spark.scheduler.decima

/** The queries at one moment, oldest first, and the names of those that have reached the bound on waiting. */
private final case class Situation(nowMs: Long, slots: Int, queries: Vector[ExpectedQuery], overdue: Seq[String]) {
  /** The query of each task set that has tasks to launch. */
  lazy val queryOfWaiting: Map[String, ExpectedQuery] =
    queries.flatMap(query => query.dag.waitingSets.map(_.id -> query)).toMap

  def hasChoice: Boolean = queryOfWaiting.size > 1
}

/** An order of task sets, as a scheduler made it for a situation. */
private final case class Plan(scheduler: String, situation: Situation, entries: Vector[Plan.Entry], tookMs: Double) {
  val places: Map[String, Order.Planned] =
    entries.zipWithIndex.map { case (entry, place) => entry.taskSet -> Order.Planned(place, entry.tasks) }.toMap
}

private object Plan {
  /** A task set's id, and how many of its tasks are wanted running. */
  final case class Entry(taskSet: String, tasks: Int)
}
