package org.apache.spark.scheduler.decima

import scala.collection.mutable

import org.apache.spark.scheduler.{TaskSet, TaskSetManager}

/** Keeps track of the queries and their task sets. Use it only under the scheduler's lock. */
private final class QueryTracker(maxWaitMs: Long) {
  private val queries = mutable.LinkedHashMap.empty[QueryId, Query]
  private val tracked = mutable.LinkedHashMap.empty[TaskSetManager, TrackedTaskSet]
  /** The queries that are running or whose end has not been passed on, in the order of their arrival. */
  private val undrained = mutable.LinkedHashSet.empty[Query]
  private var overdue = Seq.empty[Query]
  private var offers = 0L

  def running: Iterable[Query] = queries.values

  def overdueNames: Seq[String] = overdue.map(_.id.toString)

  def profilesInUse: Set[Int] = tracked.keysIterator.map(_.taskSet.resourceProfileId).toSet

  def trackedAs(taskSet: TaskSetManager): Option[TrackedTaskSet] = tracked.get(taskSet)

  /** Starts tracking an offer's new task sets, and returns whether it had any. None can run before an offer. */
  def recordOffer(taskSets: Sorting.TaskSets): Boolean = {
    val known = tracked.size
    for (taskSet <- taskSets if !tracked.contains(taskSet)) {
      val id = queryIdOf(taskSet.taskSet)
      val nowMs = System.currentTimeMillis
      val query = queries.getOrElseUpdate(id, new Query(id, taskSet.taskSet, nowMs))
      undrained += query
      tracked(taskSet) = query.add(taskSet, nowMs)
    }
    offers += 1
    overdue.foreach(_.recordOffer(offers))
    tracked.size > known
  }

  private def queryIdOf(taskSet: TaskSet): QueryId = {
    val own = QueryId.of(taskSet)
    val statement = if (own.isSql) None else QueryId.statement(taskSet)
    statement.flatMap(_ => queries.values.find(_.statement == statement)).fold(own)(_.id)
  }

  /** A tracked task set's place under this plan. */
  def place(taskSet: TaskSetManager, plan: Plan, slots: Int): (Order.Tier.Value, Long) = {
    val entry = tracked(taskSet)
    val query = entry.query
    val standing = Order.Standing(
      plan.places.get(entry.id),
      taskSet.runningTasks,
      if (query.isOverdue) Some(Order.Overdue(query.runningTasks, query.changedAt)) else None,
      entry.hasRetry,
      hasLaunchedAll = taskSet.taskInfos.size >= taskSet.numTasks)
    Order.place(standing, Order.guaranteedSlots(slots, queries.size))
  }

  /** Forgets what has ended, counts the waits, and returns the ids of the task sets with tasks to launch. */
  def refresh(nowMs: Long, elapsedMs: Long): Set[String] = {
    for (entry <- tracked.values.toList if entry.isGone) {
      tracked -= entry.taskSet
      entry.query.taskSets -= entry.taskSet
    }
    val queued = tracked.values.filter(_.hasTasksToLaunch)
    val queuedQueries = queued.map(_.query).toSet
    for (query <- queries.values.toList) {
      query.updateWait(nowMs, elapsedMs, queuedQueries(query), maxWaitMs)
      if (query.hasEnded(nowMs)) queries -= query.id
    }
    overdue = queries.values.filter(_.isOverdue).toList
    queued.map(_.id).toSet
  }

  /** Returns every query with what has changed in it since the last call, and forgets those that have ended. */
  def drainChanges(): List[QueryTracker.Change] = {
    val changes = undrained.toList.map { query =>
      QueryTracker.Change(query, query.drainChangedSets(), hasEnded = !queries.get(query.id).contains(query))
    }
    undrained --= changes.filter(_.hasEnded).map(_.query)
    changes
  }
}

private object QueryTracker {
  final case class Change(query: Query, taskSets: List[TrackedTaskSet], hasEnded: Boolean)
}
