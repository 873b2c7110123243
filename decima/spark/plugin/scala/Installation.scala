package org.apache.spark.scheduler.decima

import java.util.concurrent.atomic.AtomicBoolean

import _root_.decima.Warnings

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{Pool, TaskSchedulerImpl}

/** Puts our root pool in the place of Spark's, and takes it out again for good if anything fails. */
final class Installation(context: SparkContext) extends AutoCloseable {
  private val scheduler = context.taskScheduler.asInstanceOf[TaskSchedulerImpl]
  private val sparkRoot = scheduler.rootPool
  require(sparkRoot.getClass == classOf[Pool], s"the root pool is a ${sparkRoot.getClass.getName}")
  private val rootField = classOf[TaskSchedulerImpl].getDeclaredField("rootPool")
  rootField.setAccessible(true)
  private val isClosed = new AtomicBoolean
  @volatile private var supervisor: Option[Supervisor] = None

  try install()
  catch {
    case error: Settings.Invalid => fail(error.getMessage)
  }

  private def install(): Unit = {
    val settings = new Settings(context.getConf)
    val order = Order.sparkModes.getOrElse(settings.scheduler, {
      supervisor = Some(new Supervisor(context, scheduler, settings, this))
      supervisor.get
    })
    val root = new OrderedRoot(sparkRoot, settings, order, error => fail(Warnings.internals(error)))
    scheduler.synchronized(rootField.set(scheduler, root))
    supervisor.foreach(_.start())
  }

  def fail(cause: String): Unit = if (!isClosed.getAndSet(true)) {
    remove()
    if (!context.isStopped) Warnings.fallBackToSpark(cause)
  }

  override def close(): Unit = if (!isClosed.getAndSet(true)) remove()

  /** Puts Spark's root pool back. It may be called under the scheduler's lock, so it waits for nothing else. */
  private def remove(): Unit = {
    scheduler.synchronized(rootField.set(scheduler, sparkRoot))
    supervisor.foreach(_.stop())
    supervisor = None
  }
}
