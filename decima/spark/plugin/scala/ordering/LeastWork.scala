package org.apache.spark.scheduler.decima

/** The jar's own scheduler: the least expected work for its weight goes first, unless a deadline is near. */
private object LeastWork {
  val Name = "learning_srpt"
  private val DeadlineMargin = 2.0

  def entries(situation: Situation): Vector[Plan.Entry] = {
    val ranked = situation.queries.map { query =>
      val urgency = nearDeadlineMs(query, situation).getOrElse(Long.MaxValue)
      (urgency, query.dag.workLeftMs / query.arrival.urgency.weight) -> query
    }
    ranked.sortBy(_._1).flatMap(_._2.dag.waitingSets).map(taskSet => Plan.Entry(taskSet.id, taskSet.tasks))
  }

  /** The time to its deadline, if that is near. One that has passed would only make other queries late. */
  def nearDeadlineMs(query: ExpectedQuery, situation: Situation): Option[Long] =
    query.arrival.urgency.deadlineMs
      .map(_ - (situation.nowMs - query.arrival.timeMs))
      .filter(dueInMs => dueInMs >= 0 && dueInMs <= DeadlineMargin * query.dag.timeAloneMs(situation.slots))
}
