package org.apache.spark.scheduler.decima

import scala.collection.mutable

/** What Spark has shown of one query, and the earlier run that it is most like. */
private final class QueryHistory(val arrival: Arrival) {
  private val statuses = mutable.LinkedHashMap.empty[String, TaskSetStatus]
  private var plan: Option[SqlPlan] = None
  private var like: Option[Match] = None
  private var matchedRuns: List[Run] = Nil
  private var matchedSets = 0

  /** Takes in an update, and returns the task sets that it shows to be over for the first time. */
  def record(update: QueryUpdate): Seq[TaskSetStatus] = {
    plan = plan.orElse(update.plan)
    update.taskSets.filter(status => !statuses.put(status.id, status).exists(_.isOver) && status.isOver)
  }

  def expectedDag(memory: RunMemory, guessedTaskMs: Double): ExpectedDag = {
    val taskSets = statuses.values.toVector
    for (known <- plan; runs = memory.runsLike(known.fingerprint)) {
      if ((runs ne matchedRuns) || taskSets.size != matchedSets) {
        like = Match.best(runs, known.fingerprint, taskSets.map(_.tasks))
      }
      matchedRuns = runs
      matchedSets = taskSets.size
    }
    like.fold(ExpectedDag.guessed(taskSets, guessedTaskMs, stagesToCome(taskSets)))(
      ExpectedDag.likeEarlierRun(taskSets, _))
  }

  /** What it turned out to be, once it has ended. */
  def finalDag: ExpectedDag = ExpectedDag.guessed(statuses.values.toVector, ExpectedDag.ShortestTaskMs, 0)

  /** What there is to learn from it, once it has ended. One that failed or was cancelled would mislead. */
  def asRun(name: String): Option[Run] = {
    val taskSets = statuses.values.toVector
    val isWhole = taskSets.last.givesResult && taskSets.forall(_.hasSucceeded)
    for (known <- plan if isWhole && taskSets.size <= RunMemory.MostStagesOfARun) yield {
      val stages = finalDag.stages.zipWithIndex.map { case (stage, place) =>
        RunStage(stage.tasks, stage.taskMs, parentsOf(place, taskSets))
      }
      Run(name, known.fingerprint, stages)
    }
  }

  /** By its SQL plan. Without one, or beyond it, a query is expected to have as many stages again. */
  private def stagesToCome(taskSets: Vector[TaskSetStatus]): Int =
    plan.map(_.stages - taskSets.size).filter(_ >= 0).getOrElse {
      if (!arrival.isSql && taskSets.last.givesResult) 0 else taskSets.size
    }

  /** Adaptive execution hides a stage's parents, so they are taken to be the last that ended before it came. */
  private def parentsOf(place: Int, taskSets: Vector[TaskSetStatus]): Vector[Int] = {
    val before = (0 until place).toVector.filter(taskSets(_).lastEndMs <= taskSets(place).submittedMs)
    before.filter(parent => parent == before.last || taskSets(parent).lastEndMs > taskSets(before.last).submittedMs)
  }
}
