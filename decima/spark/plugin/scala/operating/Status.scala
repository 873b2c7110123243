package org.apache.spark.scheduler.decima

import java.util.concurrent.TimeUnit

import scala.collection.mutable

import _root_.decima.Warnings
import com.codahale.metrics.{Counter, Timer}

/** Whether offers follow the plans, or the plans are only made, or nothing is done. */
private object Mode extends Enumeration {
  val Off: Value = Value(1, "off")
  val Shadow: Value = Value(2, "shadow")
  val On: Value = Value(3, "on")

  def named(name: String): Option[Value] = values.find(_.toString.equalsIgnoreCase(name))
}

/** The plug-in's mode, and what has gone wrong. Any thread may use it. */
private final class Status {
  val fallbacks = new Counter
  val planTime = new Timer
  @volatile var mode: Mode.Value = Mode.On
  /** When it was last off. */
  @volatile var watchedSinceMs = 0L
  /** Why Spark's own order holds for the rest of the application. */
  @volatile var failure: Option[String] = None
  /** The latest few with their times, newest first. */
  @volatile var warnings = List.empty[(Long, String)]
  private val warnedOf = mutable.Set.empty[String]

  def switchTo(next: Mode.Value, by: String): Unit = if (next != mode && failure.isEmpty) {
    if (mode == Mode.Off) watchedSinceMs = System.currentTimeMillis
    mode = next
    // Spark's shells hide all that is less than a warning.
    warn(s"Decima has been switched to $next by $by")
  }

  def countFallback(): Unit = fallbacks.inc()

  def recordPlan(tookMs: Double): Unit = planTime.update((tookMs * 1e6).toLong, TimeUnit.NANOSECONDS)

  /** A session's settings come again with each of its queries, so only a fresh one repeats its warning. */
  def warnOf(setting: ClientSetting, objection: String): Unit = {
    val message = s"$setting $objection"
    val isFirst = synchronized {
      if (warnedOf.size >= 1000) warnedOf.clear()
      warnedOf.add(message)
    }
    if (setting.text.nonEmpty && (isFirst || setting.isFresh)) warn(message)
  }

  def warn(message: String): Unit = {
    Warnings.log.warn(message)
    synchronized { warnings = ((System.currentTimeMillis, message) :: warnings.filter(_._2 != message)).take(10) }
  }
}
