package org.apache.spark.scheduler.decima

import java.util.Properties

import scala.collection.JavaConverters._
import scala.collection.mutable

import org.apache.spark.util.Utils

/**
 * What clients set for their queries, within the operator's limits. It warns of whatever has no effect.
 * The importer's `urgency.py` is its twin.
 */
private final class ClientSettings(settings: Settings, status: Status, attributesRead: () => Set[String]) {
  import ClientSettings._

  private val warned = mutable.Set.empty[String]

  /** Reads a query's properties. They come again with each of a session's queries, so each warning is given once. */
  def urgencyIn(properties: Properties): Urgency = {
    val theirs = properties.stringPropertyNames.asScala.filter(_.startsWith(Settings.Prefix))
      .map(name => name.stripPrefix(Settings.Prefix) -> properties.getProperty(name).trim)
    val all = settings.all ++ theirs.filter(_._2.nonEmpty)
    // Every session begins with the driver's settings.
    val chosen = all.filter { case (name, text) => Settings.OfClients(name) || !settings.all.get(name).contains(text) }
    for ((name, text) <- chosen; warning <- objection(name, text) if isNew(warning)) status.warn(warning)
    def allowed(name: String) = all.get(name).filter(_ => settings.clientsMaySet(name))
    Urgency(
      allowed("weight").flatMap(weightIn).fold(1.0)(math.min(_, settings.maxWeight)),
      allowed("deadline").flatMap(deadlineIn).map(math.max(_, settings.minDeadlineMs)))
  }

  def noteSet(name: String, text: String): Unit = for (warning <- objection(name, text.trim) if text.trim.nonEmpty) {
    isNew(warning)
    status.warn(warning)
  }

  private def objection(name: String, text: String): Option[String] = {
    val cause = name match {
      case _ if !Settings.OfClients(name) => "has no effect, as a session can set only weight and deadline"
      case _ if !settings.clientsMaySet(name) => "has no effect, as spark.decima.clientsMaySet forbids it"
      case "weight" if weightIn(text).isEmpty => "has no effect, as a weight is a number above 0, such as 8 or 0.5"
      case "deadline" if deadlineIn(text).isEmpty => "has no effect, as a deadline is a whole number and a unit, such as 30s"
      case _ if !attributesRead()(name) => s"has no effect, as the scheduler ${settings.scheduler} does not read it"
      case "weight" if weightIn(text).exists(_ > settings.maxWeight) =>
        s"counts as ${Reasons.plain(settings.maxWeight)}, which is spark.decima.maxWeight"
      case "deadline" if deadlineIn(text).exists(_ < settings.minDeadlineMs) =>
        s"counts as ${settings.minDeadlineMs}ms, which is spark.decima.minDeadline"
      case _ => ""
    }
    val setting = s"${Settings.Prefix}$name=$text"
    if (cause.isEmpty) None else Some(s"${setting.take(LongestQuote).replaceAll("\\p{Cntrl}", " ")} $cause")
  }

  private def isNew(warning: String): Boolean = warned.synchronized {
    if (warned.size >= MostWarnings) warned.clear()
    warned.add(warning)
  }
}

private object ClientSettings {
  private val MostWarnings = 1000
  private val LongestQuote = 120
  private val LongestDeadlineMs = 1000000000L
  private val Weight = """['"]?(\d{1,12}(?:\.\d{0,12})?|\.\d{1,12})['"]?""".r
  private val Deadline = """(?i)['"]?(\d{1,9}) *(ms|s|m|min|h|d)['"]?""".r

  // SQL's SET keeps any quotes around a value.
  def weightIn(text: String): Option[Double] = Some(text).collect { case Weight(number) => number.toDouble }.filter(_ > 0)

  private def deadlineIn(text: String): Option[Long] =
    Some(text).collect { case Deadline(number, unit) => math.min(Utils.timeStringAsMs(number + unit), LongestDeadlineMs) }
}
