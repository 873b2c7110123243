package org.apache.spark.scheduler.decima

import scala.util.Try

import org.apache.spark.SparkConf
import org.apache.spark.util.Utils

/** The `spark.decima.*` properties (docs/spark/plugin.md). Those that are not read here are the planner's. */
private final class Settings(conf: SparkConf) {
  import Settings._

  val all: Map[String, String] = conf.getAllWithPrefix(Prefix).filter(_._2.trim.nonEmpty).toMap
  val scheduler: String = all.getOrElse("scheduler", "learn")
  val python: String = all.getOrElse("python", "python3")
  val pythonPath: Option[String] = all.get("pythonPath")
  val isShadow: Boolean = read("shadow", "true or false", false)(_.toBoolean)
  val timeoutMs: Long = timeMs("timeout", 2000)
  /** The bound on a query's waiting, or 0 for none. */
  val maxWaitMs: Long = {
    val broadcastMs = 1000 * conf.getTimeAsSeconds("spark.sql.broadcastTimeout", "300")
    timeMs("maxWait", if (broadcastMs > 0) math.min(MaxWaitMs, broadcastMs / 5) else MaxWaitMs)
  }
  val hasPoolFile: Boolean = conf.contains("spark.scheduler.allocation.file") ||
    Utils.getSparkClassLoader.getResource("fairscheduler.xml") != null

  private def timeMs(name: String, default: Long): Long =
    read(name, "a time such as 30s", default)(Utils.timeStringAsMs(_).ensuring(_ >= 0))

  private def read[T](name: String, expected: String, default: T)(parse: String => T): T =
    all.get(name).fold(default) { text =>
      Try(parse(text.trim)).getOrElse(throw new Invalid(s"$Prefix$name must be $expected, not '$text'"))
    }
}

private object Settings {
  private val Prefix = "spark.decima."
  private val MaxWaitMs = 60000L

  final class Invalid(message: String) extends Exception(message)
}
