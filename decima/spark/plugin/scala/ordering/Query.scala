package org.apache.spark.scheduler.decima

import java.util.Properties

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{TaskSet, TaskSetManager}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.util.CallSite

/** As for the importer, a query is a SQL execution with those nested in it, or a Spark job outside any. */
private final case class QueryId(isSql: Boolean, number: Long) {
  override val toString: String = s"${if (isSql) "query" else "job"}-$number"
}

private object QueryId {
  def of(taskSet: TaskSet): QueryId =
    property(taskSet, SQLExecution.EXECUTION_ROOT_ID_KEY)
      .filter(isRunning) // A thread that was made inside an execution keeps that root for good.
      .orElse(execution(taskSet))
      .fold(QueryId(isSql = false, taskSet.priority))(QueryId(isSql = true, _))

  def execution(taskSet: TaskSet): Option[Long] = property(taskSet, SQLExecution.EXECUTION_ID_KEY)

  /** A server's statement has a job group of its own, whose id is a UUID. Other groups hold many queries. */
  def statement(taskSet: TaskSet): Option[String] =
    text(taskSet, SparkContext.SPARK_JOB_GROUP_ID).filter(_.matches("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"))

  def isRunning(execution: Long): Boolean = SQLExecution.getQueryExecution(execution) != null

  private def property(taskSet: TaskSet, name: String): Option[Long] = text(taskSet, name).map(_.toLong)

  def text(taskSet: TaskSet, name: String): Option[String] =
    Option(taskSet.properties).flatMap(properties => Option(properties.getProperty(name)))
}

/** A running query. Apart from its description, it changes only under the scheduler's lock. */
private final class Query(val id: QueryId, first: TaskSet, arrivalMs: Long) {
  /** The execution that ran its first task set. A command's own plan leaves out the query nested in it. */
  val firstExecution: Option[Long] = QueryId.execution(first)
  /** Its session's settings and its thread's local properties. */
  private val properties = Option(first.properties).getOrElse(new Properties)
  /** What Spark's own pages say of it. */
  @volatile var description: String =
    properties.getProperty(SparkContext.SPARK_JOB_DESCRIPTION, properties.getProperty(CallSite.SHORT_FORM, ""))
  /** Those that Spark still has. */
  val taskSets = new ArrayBuffer[TaskSetManager]
  private var undrainedSets = Vector.empty[TrackedTaskSet]
  var isOverdue = false
  /** The offer at which its tasks were last seen to start or end, so that overdue queries can take turns. */
  var changedAt = 0L
  var waitedMs = 0L
  private var isWaiting = false
  private var lastSeenMs = Clock.ms
  private var launchedAndRunning = (0, 0)
  private var hasResult = false
  /** An iterator over a result runs a job for each partition, after its execution has ended. */
  private var mayIterate = false
  /** Thrift's incremental collect runs such jobs outside SQL, in the job group of their statement. */
  val statement: Option[String] = QueryId.statement(first).filter { _ =>
    !id.isSql || "true".equalsIgnoreCase(properties.getProperty("spark.sql.thriftServer.incrementalCollect"))
  }

  def runningTasks: Int = taskSets.iterator.map(_.runningTasks).sum

  def arrival(clients: ClientSettings): Arrival = Arrival(id.toString, arrivalMs, id.isSql, clients.urgencyIn(properties))

  def add(taskSet: TaskSetManager, nowMs: Long): TrackedTaskSet = {
    taskSets += taskSet
    undrainedSets :+= new TrackedTaskSet(this, taskSet, nowMs)
    mayIterate = statement.nonEmpty || id.isSql && !QueryId.isRunning(id.number)
    hasResult = taskSet.taskSet.shuffleId.isEmpty
    lastSeenMs = Clock.ms
    undrainedSets.last
  }

  /** Returns the task sets that have changed since the last call, and lets go of those that have ended. */
  def drainChangedSets(): List[TrackedTaskSet] = {
    val changed = undrainedSets.filter(entry => entry.pollChanged() || entry.isGone)
    undrainedSets = undrainedSets.filterNot(_.isGone)
    changed.toList
  }

  def recordOffer(offer: Long): Unit = {
    val now = (taskSets.iterator.map(_.taskInfos.size).sum, runningTasks)
    if (now != launchedAndRunning) changedAt = offer
    launchedAndRunning = now
  }

  /** Adds up the time that it has waited. The supervisor calls this, which spares every offer the work. */
  def updateWait(nowMs: Long, elapsedMs: Long, isQueued: Boolean, maxWaitMs: Long): Unit = {
    if (isWaiting) waitedMs += elapsedMs
    isWaiting = isQueued && runningTasks == 0
    isOverdue = maxWaitMs > 0 && waitedMs >= maxWaitMs
    if (taskSets.nonEmpty) lastSeenMs = nowMs
  }

  /** Whether it is over. It asks no listener, as those lose events. A job's next stage follows at once, or never. */
  def hasEnded(nowMs: Long): Boolean = taskSets.isEmpty && {
    val isQuiet = nowMs - lastSeenMs > 1000
    if (!id.isSql) isQuiet || hasResult && !mayIterate
    else !QueryId.isRunning(id.number) && (isQuiet || !mayIterate)
  }
}
