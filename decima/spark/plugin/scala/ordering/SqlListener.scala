package org.apache.spark.scheduler.decima

import java.util.concurrent.ConcurrentHashMap

import scala.collection.JavaConverters._

import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart

/**
 * Keeps each execution's start, whose plan is as the event log has it, before adaptive execution changes it.
 * A query whose event is late or lost merely counts as unknown. It also passes on what sessions have set.
 */
private final class SqlListener(onSetting: ClientSetting => Unit) extends SparkListener {
  private val starts = new ConcurrentHashMap[Long, SparkListenerSQLExecutionStart]
  private var ended = Set.empty[Long]
  @volatile private var keepsStarts = true
  private val Assignment = """\(spark\.decima\.([^,\n]*),Some\((.*)\)\)""".r

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case start: SparkListenerSQLExecutionStart if start.sparkPlanInfo.nodeName == "Execute SetCommand" =>
      for (set <- Assignment.findFirstMatchIn(start.physicalPlanDescription)) {
        onSetting(ClientSetting(set.group(1), set.group(2).trim, isFresh = true))
      }
    case start: SparkListenerSQLExecutionStart =>
      ClientSetting.among(start.modifiedConfigs).foreach(onSetting)
      if (keepsStarts) starts.put(start.executionId, start)
    case _ =>
  }

  def takeStart(execution: Long): Option[SparkListenerSQLExecutionStart] = Option(starts.remove(execution))

  /** A start outlasts its execution by one call, as a short query may end before it has been looked at. */
  def forgetEnded(): Unit = {
    ended.foreach(starts.remove(_))
    ended = starts.keySet.asScala.filterNot(QueryId.isRunning).toSet
  }

  def stopKeeping(): Unit = {
    keepsStarts = false
    starts.clear()
  }
}
