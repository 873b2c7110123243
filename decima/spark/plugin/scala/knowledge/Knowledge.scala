package org.apache.spark.scheduler.decima

import scala.collection.mutable

private final case class ExpectedQuery(arrival: Arrival, dag: ExpectedDag) {
  def name: String = arrival.name
}

/**
 * Knows the running queries, and learns from those that end. Only the supervisor's thread changes it.
 * The simulator's `learning_srpt` is its twin.
 */
private final class Knowledge(memory: RunMemory, application: String) {
  import Knowledge._

  private val running = mutable.LinkedHashMap.empty[String, QueryHistory]
  // Of the task sets that have ended, with the latest counting for most.
  private var recentTasks, recentWorkMs = 0.0
  private var guessedTaskMs = FirstGuessMs
  @volatile private var sqlQueries, recognisedQueries = 0L

  /** Of the SQL queries that have ended, the share that were like an earlier run. */
  def recognisedShare: Double = recognisedQueries.toDouble / math.max(1, sqlQueries)

  /**
   * Takes in updates, which are in the order of arrival, and returns the queries that have ended. It learns
   * nothing from a query that arrived before `watchedSinceMs`, as that may have had stages which nobody saw.
   */
  def catchUp(updates: Seq[QueryUpdate], watchedSinceMs: Long): Seq[ExpectedQuery] = {
    val ended = updates.flatMap { update =>
      val query = running.getOrElseUpdate(update.arrival.name, new QueryHistory(update.arrival))
      for (taskSet <- query.record(update) if taskSet.ended > 0) {
        recentTasks = Fading * recentTasks + taskSet.ended
        recentWorkMs = Fading * recentWorkMs + taskSet.endedMs
      }
      if (update.hasEnded) Some(end(query, wasWatched = query.arrival.timeMs >= watchedSinceMs)) else None
    }
    reviseGuess()
    ended
  }

  /** The running queries, oldest first. */
  def expected: Vector[ExpectedQuery] =
    running.values.map(query => ExpectedQuery(query.arrival, query.expectedDag(memory, guessedTaskMs))).toVector

  private def end(query: QueryHistory, wasWatched: Boolean): ExpectedQuery = {
    running -= query.arrival.name
    if (query.arrival.isSql) sqlQueries += 1
    if (query.expectedDag(memory, guessedTaskMs).earlierRun.nonEmpty) recognisedQueries += 1
    if (wasWatched) query.asRun(s"$application-${query.arrival.name}").foreach(memory.learn)
    ExpectedQuery(query.arrival, query.finalDag)
  }

  /** Moves the guess only when it is far off, as every unknown query changes with it. */
  private def reviseGuess(): Unit = if (recentTasks > 0) {
    val taskMs = Caution * math.max(ExpectedDag.ShortestTaskMs, recentWorkMs / recentTasks)
    val ratio = taskMs / guessedTaskMs
    if (ratio <= 1 / FarOff || ratio >= FarOff) guessedTaskMs = taskMs
  }
}

private object Knowledge {
  private val FirstGuessMs = 1000.0
  private val Fading = 0.97
  private val FarOff = 1.25
  /** An unknown query's tasks are guessed on the long side, so that it overtakes only if clearly smaller. */
  private val Caution = 2.0
}
