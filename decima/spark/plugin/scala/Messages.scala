package org.apache.spark.scheduler.decima

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.databind.node.{ArrayNode, ObjectNode}

import org.apache.spark.sql.execution.SparkPlanInfo

/** The lines of JSON to and from the planner. `messages.py` is the other end, and describes their fields. */
private object Messages {
  private val Protocol = 1
  private val json = new ObjectMapper

  /** The planner's answer cannot be followed. The message completes "the planner ...". */
  final class PlannerFault(message: String) extends Exception(message)

  final case class Reply(plan: Option[Map[String, Order.Planned]], warning: Option[String])

  def greeting(application: String, settings: Settings): String = {
    val message = json.createObjectNode.put("protocol", Protocol).put("application", application)
    val all = message.putObject("settings")
    for ((name, value) <- settings.all) all.put(name, value)
    message.toString
  }

  def driverUpdate(
      updates: QueryTracker.Updates, plans: SqlPlans, overdue: Seq[QueryId], slots: Int, wantsPlan: Boolean): String = {
    val nowMs = System.currentTimeMillis
    val message = json.createObjectNode.put("now_ms", nowMs).put("slots", slots).put("wants_plan", wantsPlan)
    val taskSets = message.putArray("task_sets")
    updates.taskSets.foreach(describe(_, taskSets.addObject(), nowMs))
    val sqlPlans = message.putObject("sql_plans")
    for {
      query <- (updates.running ++ updates.taskSets.map(_.query)).distinct
      plan <- query.executionToDescribe.flatMap(plans.take)
    } {
      describe(plan, sqlPlans.putArray(query.id.toString))
      query.executionToDescribe = None
    }
    for ((name, ids) <- Seq("ended" -> updates.endedQueries, "overdue" -> overdue)) {
      val list = message.putArray(name)
      ids.foreach(id => list.add(id.toString))
    }
    message.toString
  }

  /** Writes a task set's status. It takes no lock, so that a huge stage delays no offer. A torn count is harmless. */
  private def describe(entry: QueryTracker.TrackedTaskSet, out: ObjectNode, nowMs: Long): Unit = {
    val taskSet = entry.taskSet
    var started, ended = 0
    var endedMs, runningMs, lastLaunchMs = 0L
    for (index <- 0 until taskSet.numTasks) {
      // An earlier attempt at the stage can finish a task that this one never launched.
      val hasEnded = taskSet.successful(index)
      if (hasEnded || !QueryTracker.isPending(taskSet, index)) started += 1
      if (hasEnded) ended += 1
      for (task <- taskSet.taskAttempts(index).headOption) {
        lastLaunchMs = math.max(lastLaunchMs, task.launchTime)
        if (hasEnded) endedMs += math.max(0, task.finishTime - task.launchTime)
        else if (task.running) runningMs += math.max(0, nowMs - task.launchTime)
      }
    }
    out
      .put("query", entry.query.id.toString)
      .put("id", taskSet.taskSet.id)
      .put("submitted_ms", entry.submittedMs)
      .put("tasks", taskSet.numTasks)
      .put("started", started)
      .put("ended", ended)
      .put("ended_ms", endedMs)
      .put("running_ms", runningMs)
      .put("last_launch_ms", lastLaunchMs)
      .put("is_over", taskSet.isZombie)
      .put("is_last", !entry.query.id.isSql && taskSet.taskSet.shuffleId.isEmpty)
  }

  private def describe(root: SparkPlanInfo, out: ArrayNode): Unit = {
    var waiting = List(root)
    while (waiting.nonEmpty) {
      val operator = waiting.head
      out.addArray().add(operator.nodeName).add(operator.simpleString).add(operator.children.size)
      waiting = operator.children.toList ::: waiting.tail
    }
  }

  def parseReply(line: String): Reply = {
    def wrong = new PlannerFault(s"gave an answer that is not a plan: ${line.take(200)}")
    def text(message: JsonNode, name: String) = Option(message.get(name)).map(_.asText)
    val message = try json.readTree(line) catch { case _: java.io.IOException => throw wrong }
    text(message, "error").foreach(cause => throw new PlannerFault(s"failed: $cause"))
    val plan = message.path("plan")
    if (!plan.isNull && !plan.isArray) throw wrong
    val entries = plan.asScala.zipWithIndex.map { case (entry, place) =>
      if (!entry.path(0).isTextual || !entry.path(1).isInt || entry.get(1).asInt < 1) throw wrong
      entry.get(0).asText -> Order.Planned(place, entry.get(1).asInt)
    }
    Reply(if (plan.isNull) None else Some(entries.toMap), text(message, "warning"))
  }
}
