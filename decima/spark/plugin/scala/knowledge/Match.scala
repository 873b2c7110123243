package org.apache.spark.scheduler.decima

/** How a running query lines up with an earlier run: for each of its task sets, the stage that it stands for. */
private final case class Match(run: Run, places: Vector[Int], misfit: Double)

private object Match {
  // A misfit is the log of a ratio of task counts, and these are on the same scale.
  private val OutOfOrder = 0.5
  private val OtherPaths = 2.0
  private val Tie = 1e-9

  /** The run that a query with these task counts so far is most like. The latest wins a tie. */
  def best(runs: List[Run], fingerprint: String, taskCounts: Vector[Int]): Option[Match] =
    runs
      .filter(_.stages.size >= taskCounts.size)
      .map(linedUp(_, fingerprint, taskCounts))
      .reduceOption((best, rival) => if (rival.misfit < best.misfit - Tie) rival else best)

  private def linedUp(run: Run, fingerprint: String, taskCounts: Vector[Int]): Match = {
    val isTaken = new Array[Boolean](run.stages.size)
    var total = if (run.fingerprint == fingerprint) 0.0 else OtherPaths
    val places = taskCounts.map { tasks =>
      var best = -1
      var least = Double.PositiveInfinity
      for (place <- run.stages.indices if !isTaken(place)) {
        val ofCount = math.abs(math.log(tasks.toDouble / run.stages(place).tasks))
        // Stages may come in another order, but only a close count is evidence of that.
        val misfit = if (best < 0) ofCount else OutOfOrder + 4 * ofCount
        if (misfit < least - Tie) {
          best = place
          least = misfit
        }
      }
      isTaken(best) = true
      total += least
      best
    }
    Match(run, places, total)
  }
}
