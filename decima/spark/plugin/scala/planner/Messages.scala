package org.apache.spark.scheduler.decima

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.node.ObjectNode

/** The lines of JSON to and from the planner. `messages.py` is the other end, and describes their fields. */
private object Messages {
  private val Protocol = 2

  /** The planner's answer cannot be followed. The message completes "the planner ...". */
  final class PlannerFault(message: String) extends Exception(message)

  final case class Reply(plan: Option[Vector[Plan.Entry]], planMs: Double, attributesRead: Set[String])

  def greeting(settings: Settings): String = {
    val message = Json.newObject.put("protocol", Protocol)
    val all = message.putObject("settings")
    for ((name, value) <- settings.all + ("scheduler" -> settings.scheduler)) all.put(name, value)
    message.toString
  }

  def driverUpdate(situation: Situation, changed: Seq[ExpectedQuery]): String = {
    val message =
      Json.newObject.put("now_ms", situation.nowMs).put("slots", situation.slots).put("wants_plan", situation.hasChoice)
    val (running, queries) = (message.putArray("running"), message.putArray("changed"))
    situation.queries.foreach(query => running.add(query.name))
    changed.foreach(describe(_, queries.addObject()))
    message.toString
  }

  private def describe(query: ExpectedQuery, out: ObjectNode): Unit = {
    out.put("name", query.name).put("arrival_ms", query.arrival.timeMs).put("weight", query.arrival.urgency.weight)
    query.arrival.urgency.deadlineMs.foreach(out.put("deadline_ms", _))
    Json.putInts(out, "submitted", query.dag.submitted)
    val stages = out.putArray("stages")
    for (stage <- query.dag.stages) {
      val entry = stages.addObject().put("tasks", stage.tasks).put("task_ms", stage.taskMs)
      Json.putInts(entry, "parents", stage.parents)
      for (taskSet <- stage.taskSet) {
        entry.put("task_set", taskSet.id).put("started", stage.started).put("ended", stage.ended)
        entry.put("last_launch_ms", taskSet.lastLaunchMs)
      }
    }
  }

  def parseReply(line: String): Reply = {
    def wrong = new PlannerFault(s"gave an answer that is not a plan: ${line.take(200)}")
    def planEntry(pair: JsonNode) =
      if (pair.path(0).isTextual && pair.path(1).isInt && pair.get(1).asInt > 0) {
        Plan.Entry(pair.get(0).asText, pair.get(1).asInt)
      } else throw wrong
    val message = try Json.mapper.readTree(line) catch { case _: java.io.IOException => throw wrong }
    if (message.has("error")) throw new PlannerFault(s"failed: ${message.get("error").asText}")
    val plan = message.path("plan")
    if (!plan.isNull && !plan.isArray) throw wrong
    Reply(
      if (plan.isNull) None else Some(plan.asScala.map(planEntry).toVector),
      message.path("plan_ms").asDouble,
      message.path("reads").asScala.map(_.asText).toSet)
  }
}
