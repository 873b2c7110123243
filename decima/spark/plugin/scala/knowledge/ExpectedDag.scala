package org.apache.spark.scheduler.decima

/** A stage that has been submitted, and so has a task set, or that is expected to be. */
private final case class ExpectedStage(
    tasks: Int,
    taskMs: Double,
    parents: Vector[Int],
    taskSet: Option[TaskSetStatus] = None) {

  def workMs: Double = tasks * taskMs

  def started: Int = taskSet.fold(0)(status => if (status.isOver) tasks else status.started)

  def ended: Int = taskSet.fold(0)(status => if (status.isOver) tasks else status.ended)
}

/** The whole of a query, as a scheduler is shown it. */
private final case class ExpectedDag(
    stages: Vector[ExpectedStage],
    /** The stages that have been submitted, in that order. */
    submitted: Vector[Int],
    /** The name of the run that it comes from, or None if it is a guess. */
    earlierRun: Option[String]) {

  val workLeftMs: Double = stages.iterator.map(stage => (stage.tasks - stage.started) * stage.taskMs).sum

  def waitingSets: Vector[TaskSetStatus] = submitted.flatMap(stages(_).taskSet).filter(_.hasTasksToLaunch)

  /** The time that it would take with the cluster to itself, if its stages ran one after another. */
  def timeAloneMs(slots: Int): Double = stages.iterator.map(stage => stage.taskMs + stage.workMs / slots).sum
}

private object ExpectedDag {
  val ShortestTaskMs = 1.0
  private val TasksThatAnExpectationWeighs = 2
  /** A query that has been larger than before will probably stay so, though by less. */
  private val GrowthExponent = 0.8

  def likeEarlierRun(taskSets: Vector[TaskSetStatus], found: Match): ExpectedDag = {
    val earlier = found.run.stages
    var over = Set.empty[Int]
    val seen = found.places.zip(taskSets).map { case (place, taskSet) =>
      // A submitted stage waits for nothing, whatever the earlier run says.
      val stage = corrected(taskSet, earlier(place).taskMs, earlier(place).parents.filter(over))
      if (taskSet.isOver) over += place
      place -> stage
    }.toMap
    val earlierMs = found.places.map(place => earlier(place).tasks * earlier(place).taskMs).sum
    val growth = math.pow(found.places.map(seen(_).workMs).sum / earlierMs, GrowthExponent)
    val stages = earlier.zipWithIndex.map { case (stage, place) =>
      seen.getOrElse(place, ExpectedStage(stage.tasks, growth * stage.taskMs, stage.parents))
    }
    ExpectedDag(stages, found.places, Some(found.run.name))
  }

  /** An unknown query: its stages so far, and then one that stands for this many more of their usual work. */
  def guessed(taskSets: Vector[TaskSetStatus], guessedTaskMs: Double, stagesToCome: Int): ExpectedDag = {
    val stages = taskSets.map(corrected(_, guessedTaskMs, Vector.empty))
    val places = stages.indices.toVector
    val tasks = math.min(stages.iterator.map(_.tasks.toLong).sum, Int.MaxValue).toInt
    val usualWorkMs = math.exp(stages.iterator.map(stage => math.log(stage.workMs)).sum / stages.size)
    val rest = ExpectedStage(tasks, stagesToCome * usualWorkMs / tasks, places)
    ExpectedDag(if (stagesToCome > 0) stages :+ rest else stages, places, None)
  }

  /** A submitted stage, at a task time that its own tasks have corrected. */
  private def corrected(taskSet: TaskSetStatus, expectedMs: Double, parents: Vector[Int]): ExpectedStage = {
    val weight = TasksThatAnExpectationWeighs
    val soFarMs = math.max(ShortestTaskMs, (taskSet.endedMs + taskSet.runningMs).toDouble / math.max(1, taskSet.started))
    val blendedMs = (weight * expectedMs + taskSet.endedMs) / (weight + taskSet.ended)
    val taskMs = if (taskSet.isOver) soFarMs else math.max(soFarMs, blendedMs)
    ExpectedStage(taskSet.effectiveTasks, taskMs, parents, Some(taskSet))
  }
}
