package org.apache.spark.scheduler.decima

import java.util.concurrent.atomic.AtomicBoolean

import _root_.decima.Warnings

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.PluginContext
import org.apache.spark.scheduler.{Pool, TaskSchedulerImpl}

/** Puts our root pool in the place of Spark's, and takes it out again for good if anything fails. */
final class Installation(context: SparkContext, plugin: PluginContext) extends AutoCloseable {
  private val scheduler = context.taskScheduler.asInstanceOf[TaskSchedulerImpl]
  private val sparkRoot = scheduler.rootPool
  require(sparkRoot.getClass == classOf[Pool], s"the root pool is a ${sparkRoot.getClass.getName}")
  private val rootField = classOf[TaskSchedulerImpl].getDeclaredField("rootPool")
  rootField.setAccessible(true)
  private val status = new Status
  private val sql = new SqlListener(check)
  private val isRemoved = new AtomicBoolean
  @volatile private var supervisor: Option[Supervisor] = None
  @volatile private var files: Option[FileKeeper] = None
  @volatile private var overview: Option[Overview] = None

  Metrics.register(plugin.metricRegistry, status, () => overview)
  attachTab()
  // That queue is the least busy. One of our own would wake another thread for every task.
  context.listenerBus.addToManagementQueue(sql)
  try install(new Settings(context.getConf))
  catch {
    case error: Settings.Invalid => fail(error.getMessage)
    case error @ (_: Exception | _: LinkageError) => failInside(error)
  }

  override def close(): Unit = {
    remove()
    supervisor.foreach(_.awaitEnd())
    files.foreach(_.close())
  }

  private def install(settings: Settings): Unit = {
    if (settings.isShadow) status.mode = Mode.Shadow
    settings.cautions.foreach(status.warn)
    val memory = new RunMemory
    val started = new Supervisor(context, settings, status, memory, sql, failInside)
    val root = new OrderedRoot(sparkRoot, settings, status, started, failInside)
    supervisor = Some(started)
    files = Some(new FileKeeper(settings, status, memory, failInside))
    Settings.OfClients.foreach(name => settings.all.get(name).map(ClientSetting(name, _)).foreach(check))
    overview = Some(new Overview(scheduler, settings, root, started, memory))
    scheduler.synchronized(rootField.set(scheduler, root))
    files.foreach(_.start())
    started.start()
    Warnings.log.info(s"Decima is ${status.mode}, with the scheduler ${settings.scheduler}")
  }

  private def check(setting: ClientSetting): Unit = supervisor match {
    case Some(working) if status.failure.isEmpty => working.clients.check(setting)
    case _ => status.warnOf(setting, "has no effect, as the plug-in has failed")
  }

  /** A vendor's UI may differ where its scheduler does not. */
  private def attachTab(): Unit =
    try context.ui.foreach(ui => ui.attachTab(new Tab(ui, status, () => overview)))
    catch {
      case error @ (_: Exception | _: LinkageError) => status.warn(s"Decima has no tab: ${Warnings.internals(error)}")
    }

  private def failInside(error: Throwable): Unit = {
    Warnings.log.info("Decima has met a fault", error)
    fail(Warnings.internals(error))
  }

  private def fail(cause: String): Unit = if (remove() && !context.isStopped) {
    status.failure = Some(cause)
    status.countFallback()
    status.warn(Warnings.fallBackToSpark(cause))
  }

  /** Puts Spark's root pool back, unless it is. It may run under the scheduler's lock, so it waits for nothing else. */
  private def remove(): Boolean = !isRemoved.getAndSet(true) && {
    scheduler.synchronized(rootField.set(scheduler, sparkRoot))
    supervisor.foreach(_.stop())
    sql.stopKeeping()
    overview = None
    true
  }
}
