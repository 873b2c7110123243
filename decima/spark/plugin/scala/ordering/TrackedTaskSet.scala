package org.apache.spark.scheduler.decima

import org.apache.spark.scheduler.TaskSetManager

/** One of Spark's task sets, from its first offer until its end has been passed on. */
private final class TrackedTaskSet(val query: Query, val taskSet: TaskSetManager, submittedMs: Long) {
  private var lastPolled = (-1, -1, -1, false, false)
  private var listed = taskSet.pendingTasks.all.size
  private var retries = List.empty[Int]

  def id: String = taskSet.taskSet.id

  def isGone: Boolean = taskSet.parent.schedulableNameToSchedulable.get(taskSet.name) ne taskSet

  // The counts spare most scans. A scan begins at the end, since Spark launches tasks roughly in order.
  def hasTasksToLaunch: Boolean =
    !taskSet.isZombie && taskSet.tasksSuccessful + taskSet.runningTasks < taskSet.numTasks &&
      (taskSet.numTasks - 1 to 0 by -1).exists(isPending)

  /** Whether a failed task waits to run again. Spark adds one to the end of its list, so only that end is read. */
  def hasRetry: Boolean = {
    def isRetry(index: Int) = isPending(index) && taskSet.taskAttempts(index).nonEmpty
    val all = taskSet.pendingTasks.all
    for (at <- math.max(0, math.min(listed, all.size - 1)) until all.size) {
      if (isRetry(all(at)) && !retries.headOption.contains(all(at))) retries ::= all(at)
    }
    listed = all.size
    retries = retries.dropWhile(!isRetry(_))
    retries.nonEmpty
  }

  /** Whether it has changed since the last call. Running tasks count, as their times grow. */
  def pollChanged(): Boolean = {
    val before = lastPolled
    lastPolled =
      (taskSet.taskInfos.size, taskSet.tasksSuccessful, taskSet.runningTasks, taskSet.isZombie, hasTasksToLaunch)
    lastPolled != before || taskSet.runningTasks > 0
  }

  /** This alone needs no lock, so that a huge stage delays no offer. A torn count is harmless. */
  def status(nowMs: Long): TaskSetStatus = {
    val isZombie = taskSet.isZombie // Read first, so that the counts of one that is over are final.
    var started, ended = 0
    var endedMs, runningMs, lastLaunchMs, lastEndMs = 0L
    for (index <- 0 until taskSet.numTasks) {
      // An earlier attempt at the stage can finish a task that this one never launched.
      val hasEnded = taskSet.successful(index)
      if (hasEnded || !isPending(index)) started += 1
      if (hasEnded) ended += 1
      for (task <- taskSet.taskAttempts(index).headOption) {
        lastLaunchMs = math.max(lastLaunchMs, task.launchTime)
        lastEndMs = math.max(lastEndMs, task.finishTime)
        if (hasEnded) endedMs += math.max(0, task.finishTime - task.launchTime)
        else if (task.running) runningMs += math.max(0, nowMs - task.launchTime)
      }
    }
    TaskSetStatus(id, submittedMs, taskSet.numTasks, started, ended, endedMs, runningMs, lastLaunchMs, lastEndMs,
      isOver = isZombie || ended == taskSet.numTasks, givesResult = taskSet.taskSet.shuffleId.isEmpty && !isBroadcast)
  }

  private def isBroadcast: Boolean = QueryId.text(taskSet.taskSet, "spark.job.tags").exists(_.contains("broadcast exchange"))

  private def isPending(index: Int): Boolean = taskSet.copiesRunning(index) == 0 && !taskSet.successful(index)
}
