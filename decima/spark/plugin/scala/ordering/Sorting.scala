package org.apache.spark.scheduler.decima

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.scheduler.TaskSetManager

/** The ways to sort Spark's task sets at an offer. They run under the scheduler's lock, so they never wait. */
private object Sorting {
  type TaskSets = ArrayBuffer[TaskSetManager]
  type Sort = TaskSets => TaskSets

  /** The schemes that need no plan, and have no bound on waiting. Given all task sets, each sorts any of them. */
  val sparkModes: Map[String, TaskSets => Sort] = Map(
    "spark_fifo" -> (_ => _.sortBy(fifoPlace)),
    "spark_fair" -> byEqualShares)

  def byPlace(place: TaskSetManager => (Order.Tier.Value, Long)): Sort =
    _.map(taskSet => (taskSet, (place(taskSet), fifoPlace(taskSet)))).sortBy(_._2).map(_._1)

  private def byEqualShares(all: TaskSets): Sort = {
    val places = all.groupBy(manager => QueryId.of(manager.taskSet)).values.flatMap { ofQuery =>
      val place = (ofQuery.map(_.runningTasks).sum, QueryId.of(ofQuery.head.taskSet).number)
      ofQuery.map(taskSet => taskSet -> (place, fifoPlace(taskSet)))
    }
    _.sortBy(places.toMap)
  }

  private def fifoPlace(taskSet: TaskSetManager): (Int, Int) = (taskSet.priority, taskSet.stageId)
}
