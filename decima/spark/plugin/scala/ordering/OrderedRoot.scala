package org.apache.spark.scheduler.decima

import java.util.concurrent.{ConcurrentHashMap, ConcurrentLinkedQueue}

import scala.collection.JavaConverters._
import scala.collection.mutable.ArrayBuffer

import org.apache.spark.scheduler.{FairSchedulingAlgorithm, Pool, Schedulable, SchedulingMode, TaskSetManager}

/**
 * A root pool that shares its members with Spark's, and differs only in how it sorts them. Spark goes on
 * adding task sets to its own pools, so their pages in the UI, speculation and lost executors work as ever.
 */
private final class OrderedRoot(
    sparkRoot: Pool,
    settings: Settings,
    status: Status,
    supervisor: Supervisor,
    fail: Throwable => Unit)
    extends Pool(sparkRoot.name, sparkRoot.schedulingMode, sparkRoot.minShare, sparkRoot.weight) {
  override val schedulableQueue: ConcurrentLinkedQueue[Schedulable] = sparkRoot.schedulableQueue
  override val schedulableNameToSchedulable: ConcurrentHashMap[String, Schedulable] =
    sparkRoot.schedulableNameToSchedulable

  /** No job has run yet, so these are the pools of the user's file. */
  private val declared: Set[Schedulable] = if (settings.hasPoolFile) schedulableQueue.asScala.toSet else Set.empty
  private val byShare = new FairSchedulingAlgorithm

  /** Spark calls this at every offer, under the scheduler's lock. */
  override def getSortedTaskSetQueue: ArrayBuffer[TaskSetManager] =
    try {
      val mode = status.mode
      if (mode == Mode.Off) sparkRoot.getSortedTaskSetQueue
      else {
        val all = recordedTaskSets()
        if (mode == Mode.On && all.size > 1) sorted(all) else sparkRoot.getSortedTaskSetQueue
      }
    } catch {
      case error @ (_: Exception | _: LinkageError) =>
        fail(error)
        sparkRoot.getSortedTaskSetQueue
    }

  /** Our order, even where it is only a shadow. It needs the scheduler's lock. */
  def ourOrder: ArrayBuffer[TaskSetManager] = sorted(recordedTaskSets())

  private def recordedTaskSets(): ArrayBuffer[TaskSetManager] = {
    val all = taskSetsIn(schedulableQueue.asScala)
    supervisor.recordOffer(all)
    all
  }

  private def sorted(all: ArrayBuffer[TaskSetManager]): ArrayBuffer[TaskSetManager] = {
    val sort = supervisor.sorter(all)
    // As in Spark's own pools. Offering slots to a set with nothing to launch could abort its stage.
    (if (declared.isEmpty) sort(all) else groups.flatMap(sort)).filter(_.isSchedulable)
  }

  /** The declared pools in FAIR's order. All others count as one, whose weight is the number that are in use. */
  private def groups: ArrayBuffer[ArrayBuffer[TaskSetManager]] = {
    val others = schedulableQueue.asScala.filter(pool => !declared(pool) && !pool.schedulableQueue.isEmpty)
    val merged = new Pool("", SchedulingMode.FIFO, 0, math.max(1, others.size))
    merged.runningTasks = others.iterator.map(_.runningTasks).sum
    (ArrayBuffer[Schedulable](merged) ++= declared)
      .sortWith(byShare.comparator)
      .map(pool => taskSetsIn(if (pool eq merged) others else Seq(pool)))
  }

  private def taskSetsIn(members: Iterable[Schedulable]): ArrayBuffer[TaskSetManager] = {
    val found = new ArrayBuffer[TaskSetManager]
    def add(member: Schedulable): Unit = member match {
      case taskSet: TaskSetManager => found += taskSet
      case pool => pool.schedulableQueue.forEach(add(_))
    }
    members.foreach(add)
    found
  }
}
