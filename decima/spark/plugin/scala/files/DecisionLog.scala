package org.apache.spark.scheduler.decima

import java.io.{File, FileInputStream, FileOutputStream, IOException}
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.{ArrayBlockingQueue, ThreadPoolExecutor, TimeUnit}

import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.util.{ThreadUtils, Utils}

/** Adds a line for each plan, which says what came first and why, to a log that applications may share. */
private final class DecisionLog(@volatile private var file: Option[File], application: String, status: Status) {
  import DecisionLog._

  /** No plan waits for a disk. If the disk falls this far behind, lines are dropped. */
  private val writer = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new ArrayBlockingQueue[Runnable](1000),
    ThreadUtils.namedThreadFactory("decima-log"), new ThreadPoolExecutor.DiscardPolicy)

  def add(plan: Plan): Unit = if (file.nonEmpty) {
    val line = lineOf(plan).toString
    writer.execute(() => write(line))
  }

  /** Waits a little for the last lines. */
  def close(): Unit = {
    writer.shutdown()
    writer.awaitTermination(1, TimeUnit.SECONDS)
  }

  /** A failure ends the log, and nothing else. */
  private def write(line: String): Unit = for (path <- file) {
    try {
      if (path.length > 0 && !beginsAsOurs(path)) throw new Json.WrongContent("is not a decision log")
      Utils.tryWithResource(new FileOutputStream(path, true))(_.write(s"$line\n".getBytes(UTF_8)))
    } catch {
      case error: IOException =>
        file = None
        status.warn(s"Decima logs no more decisions: $path: ${error.getMessage}")
    }
  }

  private def beginsAsOurs(path: File): Boolean =
    Utils.tryWithResource(new FileInputStream(path))(in => s"""{"written_by":"$WrittenBy",""".forall(_ == in.read()))

  private def lineOf(plan: Plan): ObjectNode = {
    val situation = plan.situation
    val line = Json.newObject
      .put("written_by", WrittenBy)
      .put("format", Format)
      .put("application", application)
      .put("scheduler", plan.scheduler)
      .put("shadow", status.mode != Mode.On)
      .put("time_ms", situation.nowMs)
      .put("plan_ms", math.rint(100 * plan.tookMs) / 100)
      .put("lag_ms", (System.currentTimeMillis - situation.nowMs).toDouble)
      .put("slots", situation.slots)
      .put("queries", situation.queries.size)
      .putNull("first")
    plan.entries.headOption.foreach(explain(_, plan, line.putObject("first")))
    val (entries, overdue) = (line.putArray("plan"), line.putArray("overdue"))
    for (entry <- plan.entries) {
      entries.addArray().add(situation.queryOfWaiting(entry.taskSet).name).add(entry.taskSet).add(entry.tasks)
    }
    situation.overdue.foreach(overdue.add)
    line
  }

  private def explain(entry: Plan.Entry, plan: Plan, out: ObjectNode): Unit = {
    val query = plan.situation.queryOfWaiting(entry.taskSet)
    val rivals = plan.situation.queries.filter(rival => (rival ne query) && rival.dag.waitingSets.nonEmpty)
    val smaller = rivals.count(_.dag.workLeftMs < query.dag.workLeftMs)
    val comparison =
      if (rivals.isEmpty) "No other query is waiting."
      else if (smaller == 0) "No other waiting query has less."
      else s"It goes before $smaller with less, of ${rivals.size} waiting beside it. ${Reasons.ofPlace(query, plan)}."
    val work = s"It has ${Reasons.seconds(query.dag.workLeftMs)} slot-seconds of work left"
    out
      .put("query", query.name)
      .put("stage", entry.taskSet)
      .put("tasks", entry.tasks)
      .put("work_left_s", math.rint(query.dag.workLeftMs) / 1000)
      .put("like", query.dag.earlierRun.orNull)
      .put("why", s"$work, ${Reasons.ofWork(query)}. $comparison")
  }
}

private object DecisionLog {
  private val Format = 1
  private val WrittenBy = "decima plug-in"
}
