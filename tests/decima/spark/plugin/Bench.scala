package org.apache.spark.scheduler.decima

import java.io.File
import java.util.Properties

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.{DeserializationFeature, JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

import org.apache.spark.SparkConf
import org.apache.spark.sql.execution.SparkPlanInfo

/** Runs the jar's logic without a driver. Each line of input is a method's name and its argument, as JSON. */
object Bench {
  private val mapper = new ObjectMapper().registerModule(DefaultScalaModule).enable(DeserializationFeature.USE_LONG_FOR_INTS)
  private var memory: RunMemory = null
  private var knowledge: Knowledge = null
  private var plan: Plan = null

  def main(arguments: Array[String]): Unit = for (line <- scala.io.Source.stdin.getLines()) {
    val request = mapper.readTree(line)
    val reply = try Map("result" -> call(request.get(0).asText, request.get(1))) catch {
      case error: Exception => Map("error" -> error.toString)
    }
    System.out.write(mapper.writeValueAsBytes(reply))
    System.out.println()
  }

  private def call(method: String, argument: JsonNode): Any = {
    def file = new File(argument.asText)
    method match {
      case "sql_plan" => SqlPlan.of(mapper.treeToValue(argument, classOf[SparkPlanInfo]))
      case "first" => first(argument)
      case "urgency" => urgency(argument)
      case "restart" =>
        memory = new RunMemory
        knowledge = new Knowledge(memory, "app")
        null
      case "plan" => replan(argument)
      case "runs" => memory.oldestFirst
      case "read_workload" => memory.adopt(WorkloadFile.read(file)); null
      case "read_memory" => memory.adopt(MemoryFile.read(file), isSaved = true); null
      case "save_memory" => MemoryFile.save(memory.changedSince(0), file); null
      case "log" =>
        val status = new Status
        val log = new DecisionLog(Some(file), "app", status)
        log.add(plan)
        log.close()
        status.warnings.map(_._2)
    }
  }

  private def first(offer: JsonNode): Int = {
    val standings = offer.get("standings").asScala.toVector.map(mapper.treeToValue(_, classOf[Order.Standing]))
    standings.indices.minBy(at => Order.place(standings(at), Order.guaranteedSlots(offer.get("slots").asInt, standings.size)))
  }

  private def urgency(of: JsonNode): Map[String, Any] = {
    val (conf, properties, status) = (new SparkConf(false), new Properties, new Status)
    of.get("application").fields.asScala.foreach(entry => conf.set(entry.getKey, entry.getValue.asText))
    of.get("job").fields.asScala.foreach(entry => properties.setProperty(entry.getKey, entry.getValue.asText))
    val clients = new ClientSettings(new Settings(conf), status, () => Settings.OfClients)
    clients.urgencyIn(properties)
    Map("urgency" -> clients.urgencyIn(properties), "warnings" -> status.warnings.map(_._2))
  }

  private def replan(moment: JsonNode): Map[String, Any] = {
    val updates = moment.get("updates").asScala.toVector.map(mapper.treeToValue(_, classOf[QueryUpdate]))
    val ended = knowledge.catchUp(updates, moment.path("watched_since_ms").asLong)
    val now = Situation(moment.get("now_ms").asLong, moment.get("slots").asInt, knowledge.expected, Nil)
    plan = Plan(LeastWork.Name, now, LeastWork.entries(now), 0)
    Map(
      "order" -> plan.entries.map(_.taskSet),
      "work_left_ms" -> now.queries.map(query => query.name -> query.dag.workLeftMs).toMap,
      "like" -> now.queries.map(query => query.name -> query.dag.earlierRun).toMap,
      "to_planner" -> Messages.driverUpdate(now, ended ++ now.queries))
  }
}
