package org.apache.spark.scheduler.decima

import scala.collection.mutable

/** A stage of an earlier run. Its parents are places among that run's stages. */
private final case class RunStage(tasks: Int, taskMs: Double, parents: Vector[Int])

/** A query that has ended, with its stages in the order of their submission. */
private final case class Run(name: String, fingerprint: String, stages: Vector[RunStage]) {
  /** Whether one that comes from a file can be used. */
  def isWellFormed: Boolean = fingerprint.nonEmpty && stages.nonEmpty && stages.zipWithIndex.forall {
    case (RunStage(tasks, taskMs, parents), place) =>
      tasks > 0 && taskMs >= ExpectedDag.ShortestTaskMs && !taskMs.isInfinite && parents.forall((0 until place).contains)
  }

  def hasSameTasksAs(other: Run): Boolean =
    fingerprint == other.fingerprint && stages.corresponds(other.stages)(_.tasks == _.tasks)

  /** Gives this run half of the weight, so that the memory follows data that grows. */
  def fadedWith(earlier: Run): Run = copy(stages = stages.zip(earlier.stages).map { case (stage, before) =>
    stage.copy(taskMs = (stage.taskMs + before.taskMs) / 2)
  })
}

/** The latest runs of each SQL plan. When it is full, it forgets the plan that has gone longest without one. */
private final class RunMemory {
  import RunMemory._

  /** Each plan's runs, latest first. The plans are in the order of their latest runs. */
  private val runs = mutable.LinkedHashMap.empty[String, List[Run]]
  /** The count of changes at which each plan last changed, if it has since it came from the memory file. */
  private val changedAt = mutable.Map.empty[String, Long]
  private var stages = 0
  private var changes = 0L

  def plans: Int = synchronized(runs.size)

  def changeCount: Long = synchronized(changes)

  def runsLike(fingerprint: String): List[Run] = synchronized(runs.getOrElse(SqlPlan.planPart(fingerprint), Nil))

  /** Every run, in an order in which `learn` would make this memory again. */
  def oldestFirst: Vector[Run] = synchronized(runs.values.flatMap(_.reverse).toVector)

  /** Puts a run at the head of its plan's, in place of one with the same task counts. */
  def learn(run: Run): Unit = if (run.stages.size <= MostStagesOfARun) synchronized {
    val (same, others) = runsLike(run.fingerprint).partition(run.hasSameTasksAs)
    put((same.foldLeft(run)(_ fadedWith _) :: others).take(MostRunsOfAPlan))
  }

  /** Takes over the other's plans, each in place of what was known of it. */
  def adopt(other: RunMemory, isSaved: Boolean = false): Unit = {
    val theirs = other.synchronized(other.runs.values.toVector)
    synchronized(theirs.foreach(put(_, isSaved)))
  }

  /** The plans that have changed after this count of changes. */
  def changedSince(count: Long): RunMemory = synchronized {
    val changed = new RunMemory
    for ((plan, ofPlan) <- runs if changedAt.get(plan).exists(_ > count)) changed.put(ofPlan)
    changed
  }

  private def put(ofPlan: List[Run], isSaved: Boolean = false): Unit = {
    val plan = SqlPlan.planPart(ofPlan.head.fingerprint)
    forget(plan)
    runs(plan) = ofPlan
    stages += stagesIn(ofPlan)
    while (runs.size > MostPlans || stages > MostStages) forget(runs.head._1)
    if (!isSaved) {
      changes += 1
      changedAt(plan) = changes
    }
  }

  private def forget(plan: String): Unit = {
    runs.remove(plan).foreach(stages -= stagesIn(_))
    changedAt -= plan
  }

  private def stagesIn(ofPlan: List[Run]): Int = ofPlan.map(_.stages.size).sum
}

private object RunMemory {
  val MostStagesOfARun = 256
  private val MostRunsOfAPlan = 64
  private val MostPlans = 5000
  private val MostStages = 100000
}
