package org.apache.spark.scheduler.decima

import java.io.File

import scala.util.Try

import org.apache.commons.text.similarity.LevenshteinDistance

import org.apache.spark.SparkConf
import org.apache.spark.util.Utils

/** The `spark.decima.*` properties with which the driver started (docs/spark/plugin.md). */
private final class Settings(conf: SparkConf) {
  import Settings._

  val all: Map[String, String] =
    conf.getAllWithPrefix(Prefix).map { case (name, value) => name -> value.trim }.filter(_._2.nonEmpty).toMap
  all.keys.filterNot(Known).foreach(refuseUnknown)

  /** Without parameters, the two heuristics that the jar's own scheduler stands for need no Python. */
  val scheduler: String = all.get("scheduler") match {
    case Some("srpt" | "weighted_srpt") if !all.contains("parameters") => LeastWork.Name
    case named => named.getOrElse(if (all.contains("savedModel")) "learn" else LeastWork.Name)
  }
  val needsPlanner: Boolean = scheduler != LeastWork.Name && !Sorting.sparkModes.contains(scheduler)
  val python: String = all.getOrElse("python", "python3")
  val pythonPath: Option[String] = all.get("pythonPath")
  val timeoutMs: Long = timeMs("timeout", 2000)
  val isShadow: Boolean = read("shadow", "true or false", false)(_.toBoolean)
  /** The bound on a query's waiting, or 0 for none. */
  val maxWaitMs: Long = if (Sorting.sparkModes.contains(scheduler)) 0 else {
    val broadcastMs = 1000 * conf.getTimeAsSeconds("spark.sql.broadcastTimeout", "300")
    timeMs("maxWait", if (broadcastMs > 0) math.min(MaxWaitMs, broadcastMs / 5) else MaxWaitMs)
  }
  val hasPoolFile: Boolean = conf.contains("spark.scheduler.allocation.file") ||
    Utils.getSparkClassLoader.getResource("fairscheduler.xml") != null

  val workload: Option[File] = file("workload")
  val memoryFile: Option[File] = file("memoryFile")
  val controlFile: Option[File] = file("controlFile")
  val decisionLog: Option[File] = file("decisionLog")

  val clientsMaySet: Set[String] = read("clientsMaySet", "weight, deadline, both with a comma, or none", OfClients) {
    text => (text.toLowerCase.split("[, ]+").toSet - "none").ensuring(_.subsetOf(OfClients))
  }
  val maxWeight: Double =
    read("maxWeight", "a number of 1 or more", MaxWeight)(ClientSettings.weightIn(_).filter(_ >= 1).get)
  val minDeadlineMs: Long = timeMs("minDeadline", 0)

  /** A warning for each property that will not do what it seems to. */
  def cautions: Seq[String] = {
    val ofPlanner = if (needsPlanner) Nil else Seq("savedModel", "parameters", "timeout")
    val ofPlans = if (Sorting.sparkModes.contains(scheduler)) Seq("maxWait", "decisionLog") else Nil
    (ofPlanner ++ ofPlans).filter(all.contains).map(name => s"$Prefix$name has no effect under the scheduler $scheduler") ++
      OfClients.filter(all.contains).map(name => s"$Prefix$name is every session's, and so hides a thread's local property")
  }

  private def file(name: String): Option[File] = read(name, "a path on the driver's machine", Option.empty[File]) {
    text => Some(new File(text.replaceFirst("^(file|local):(//)?", "").ensuring(!_.contains("://"))))
  }

  private def timeMs(name: String, default: Long): Long =
    read(name, "a time such as 30s", default)(Utils.timeStringAsMs(_).ensuring(_ >= 0))

  private def read[T](name: String, expected: String, default: T)(parse: String => T): T =
    all.get(name).fold(default) { text =>
      // A URL may hold a password.
      val shown = text.replaceFirst("://.*", "://...")
      Try(parse(text)).getOrElse(throw new Invalid(s"$Prefix$name must be $expected, not '$shown'"))
    }
}

private object Settings {
  val Prefix = "spark.decima."
  /** What a session or a thread can set for its own queries. */
  val OfClients: Set[String] = Set("weight", "deadline")
  private val Known = OfClients ++ Set(
    "scheduler", "savedModel", "parameters", "python", "pythonPath", "timeout", "shadow", "maxWait",
    "workload", "memoryFile", "controlFile", "decisionLog", "clientsMaySet", "maxWeight", "minDeadline")
  private val MaxWaitMs = 60000L
  private val MaxWeight = 100.0

  final class Invalid(message: String) extends Exception(message)

  /** A misspelt `shadow` or limit would otherwise let the plug-in do what the operator has ruled out. */
  private def refuseUnknown(name: String): Unit = {
    val nearest = Known.minBy(known => LevenshteinDistance.getDefaultInstance.apply(known, name).intValue)
    throw new Invalid(s"there is no property $Prefix$name; did you mean $nearest?")
  }
}
