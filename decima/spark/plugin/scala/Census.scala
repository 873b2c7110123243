package org.apache.spark.scheduler.decima

import scala.collection.mutable
import scala.collection.mutable.ArrayBuffer

import org.apache.spark.scheduler.TaskSetManager

/** Keeps track of the queries and their task sets. Use it only under the scheduler's lock. */
private final class Census(maxWaitMs: Long) {
  import Census._

  private val queries = mutable.LinkedHashMap.empty[QueryId, Query]
  private val entries = mutable.LinkedHashMap.empty[TaskSetManager, Entry]
  private val ended = new ArrayBuffer[Entry]
  private val endedQueries = new ArrayBuffer[QueryId]
  private var overdue = Seq.empty[Query]
  private var offers = 0L

  def queryCount: Int = queries.size

  /** Ended task sets that are kept, with all their tasks, until the planner has been told of them. */
  def untoldCount: Int = ended.size

  def queryOf(taskSet: TaskSetManager): Query = entries(taskSet).query

  def overdueIds: Seq[QueryId] = overdue.map(_.id)

  /** Every task set is in an offer before it can run. Returns whether any was new. */
  def noteOffer(taskSets: ArrayBuffer[TaskSetManager]): Boolean = {
    val known = entries.size
    for (taskSet <- taskSets if !entries.contains(taskSet)) {
      val id = QueryId.of(taskSet.taskSet)
      val nowMs = System.currentTimeMillis
      val query = queries.getOrElseUpdate(id, new Query(id, taskSet.taskSet, nowMs))
      query.add(taskSet)
      entries(taskSet) = new Entry(query, taskSet, nowMs)
    }
    offers += 1
    overdue.foreach(_.noteOffer(offers))
    entries.size > known
  }

  /** Forgets what has ended, counts the waits, and returns the ids of the task sets with tasks to launch. */
  def look(nowMs: Long, elapsedMs: Long): Set[String] = {
    for (entry <- entries.values.toList if isGone(entry.taskSet)) {
      entries -= entry.taskSet
      entry.query.taskSets -= entry.taskSet
      ended += entry
    }
    val queued = entries.values.filter(each => hasTasksToLaunch(each.taskSet))
    val queuedQueries = queued.map(_.query).toSet
    for (query <- queries.values.toList) {
      query.noteTime(nowMs, elapsedMs, queuedQueries(query), maxWaitMs)
      if (query.hasEnded(nowMs)) {
        queries -= query.id
        endedQueries += query.id
      }
    }
    overdue = queries.values.filter(_.isOverdue).toList
    queued.map(_.taskSet.taskSet.id).toSet
  }

  /** What the planner has not yet been told. */
  def takeNews(): News = {
    val changed = (ended ++ entries.values.filter(_.takeChange())).sortBy(_.submittedMs)
    val news = News(changed.toList, endedQueries.toList, queries.values.toList)
    ended.clear()
    endedQueries.clear()
    news
  }
}

private object Census {
  final case class News(taskSets: List[Entry], endedQueries: List[QueryId], running: List[Query])

  final class Entry(val query: Query, val taskSet: TaskSetManager, val submittedMs: Long) {
    private var told = (-1, -1, -1, false, false)

    def takeChange(): Boolean = {
      val before = told
      told = (taskSet.taskInfos.size, taskSet.tasksSuccessful, taskSet.runningTasks, taskSet.isZombie,
        hasTasksToLaunch(taskSet))
      told != before || taskSet.runningTasks > 0
    }
  }

  def isPending(taskSet: TaskSetManager, index: Int): Boolean =
    taskSet.copiesRunning(index) == 0 && !taskSet.successful(index)

  private def isGone(taskSet: TaskSetManager): Boolean =
    taskSet.parent.schedulableNameToSchedulable.get(taskSet.name) ne taskSet

  /** The counts spare most scans. A scan begins at the end, since Spark launches tasks roughly in order. */
  private def hasTasksToLaunch(taskSet: TaskSetManager): Boolean =
    !taskSet.isZombie && taskSet.tasksSuccessful + taskSet.runningTasks < taskSet.numTasks &&
      (taskSet.numTasks - 1 to 0 by -1).exists(isPending(taskSet, _))
}
