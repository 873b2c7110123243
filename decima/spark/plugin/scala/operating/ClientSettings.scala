package org.apache.spark.scheduler.decima

import java.util.Properties

import scala.collection.JavaConverters._

import org.apache.spark.util.Utils

/** A property that a client has set, without its prefix. It is fresh in the `SET` itself, and not in later queries. */
private final case class ClientSetting(name: String, text: String, isFresh: Boolean = false) {
  /** Only a weight's or a deadline's value is shown, as another's may be a URL with a password. */
  override def toString: String = {
    val setting = if (Settings.OfClients(name)) s"$name=$text" else name
    Settings.Prefix + setting.take(100).replaceAll("\\p{Cntrl}", " ")
  }
}

private object ClientSetting {
  def among(properties: collection.Map[String, String]): Seq[ClientSetting] = properties.toSeq.collect {
    case (key, text) if key.startsWith(Settings.Prefix) && text.trim.nonEmpty =>
      ClientSetting(key.stripPrefix(Settings.Prefix), text.trim)
  }
}

/**
 * What clients set for their queries, within the operator's limits. It warns of whatever has no effect.
 * The importer's `urgency.py` is its twin.
 */
private final class ClientSettings(settings: Settings, status: Status, attributesRead: () => Set[String]) {
  import ClientSettings._

  def urgencyIn(properties: Properties): Urgency = {
    val keys = properties.stringPropertyNames.asScala
    val theirs = ClientSetting.among(keys.map(key => key -> properties.getProperty(key)).toMap)
    // Every session begins with the driver's settings.
    theirs.filterNot(setting => settings.all.get(setting.name).contains(setting.text)).foreach(check)
    val all = settings.all ++ theirs.map(setting => setting.name -> setting.text)
    def allowed(name: String) = all.get(name).filter(_ => settings.clientsMaySet(name))
    Urgency(
      allowed("weight").flatMap(weightIn).fold(1.0)(math.min(_, settings.maxWeight)),
      allowed("deadline").flatMap(deadlineIn).map(math.max(_, settings.minDeadlineMs)))
  }

  def check(setting: ClientSetting): Unit = objection(setting).foreach(status.warnOf(setting, _))

  private def objection(setting: ClientSetting): Option[String] = Some(setting.name).collect {
    case name if !Settings.OfClients(name) => "has no effect, as a session can set only weight and deadline"
    case name if !settings.clientsMaySet(name) => "has no effect, as spark.decima.clientsMaySet forbids it"
    case "weight" if weightIn(setting.text).isEmpty => "has no effect, as a weight is a number above 0, such as 8 or 0.5"
    case "deadline" if deadlineIn(setting.text).isEmpty =>
      "has no effect, as a deadline is a whole number and a unit, such as 30s"
    case name if !attributesRead()(name) => s"has no effect, as the scheduler ${settings.scheduler} does not read it"
    case _ if status.mode != Mode.On => s"has no effect while the plug-in's mode is ${status.mode}"
    case "weight" if weightIn(setting.text).exists(_ > settings.maxWeight) =>
      s"counts as ${Reasons.plain(settings.maxWeight)}, which is spark.decima.maxWeight"
    case "deadline" if deadlineIn(setting.text).exists(_ < settings.minDeadlineMs) =>
      s"counts as ${settings.minDeadlineMs}ms, which is spark.decima.minDeadline"
  }
}

private object ClientSettings {
  private val LongestDeadlineMs = 1000000000L
  private val Weight = """['"]?(\d{1,12}(?:\.\d{0,12})?|\.\d{1,12})['"]?""".r
  private val Deadline = """(?i)['"]?(\d{1,9}) *(ms|s|m|min|h|d)['"]?""".r

  // SQL's SET keeps any quotes around a value.
  def weightIn(text: String): Option[Double] = Some(text).collect { case Weight(number) => number.toDouble }.filter(_ > 0)

  private def deadlineIn(text: String): Option[Long] =
    Some(text).collect { case Deadline(number, unit) => math.min(Utils.timeStringAsMs(number + unit), LongestDeadlineMs) }
}
