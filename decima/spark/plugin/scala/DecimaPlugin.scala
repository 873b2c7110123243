package decima

import java.lang.reflect.InvocationTargetException

import org.apache.spark.SparkContext
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext, SparkPlugin}
import org.slf4j.LoggerFactory

/** What `spark.plugins` names. This file uses only Spark's public API, so it loads where the rest cannot. */
final class DecimaPlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new DecimaDriverPlugin
  override def executorPlugin(): ExecutorPlugin = null
}

final class DecimaDriverPlugin extends DriverPlugin {
  private var context: SparkContext = null
  private var installed: AutoCloseable = null

  override def init(context: SparkContext, plugin: PluginContext): java.util.Map[String, String] = {
    this.context = context
    java.util.Collections.emptyMap[String, String]()
  }

  /** The first call at which the task scheduler exists. Anything thrown here would stop the application. */
  override def registerMetrics(appId: String, plugin: PluginContext): Unit =
    try {
      val installation = Class.forName("org.apache.spark.scheduler.decima.Installation")
      val constructor = installation.getConstructor(classOf[SparkContext], classOf[PluginContext])
      installed = constructor.newInstance(context, plugin).asInstanceOf[AutoCloseable]
    } catch {
      case error: InvocationTargetException => Warnings.unexpectedInternals(error.getCause)
      case error: Exception => Warnings.unexpectedInternals(error)
      case error: LinkageError => Warnings.unexpectedInternals(error)
    }

  override def shutdown(): Unit = if (installed != null) installed.close()
}

object Warnings {
  val log: org.slf4j.Logger = LoggerFactory.getLogger("decima")

  def fallBackToSpark(cause: String): String = "Decima leaves the order of tasks to Spark: ".concat(cause)

  def unexpectedInternals(error: Throwable): Unit = log.warn(fallBackToSpark(internals(error)))

  def internals(error: Throwable): String =
    "this Spark's internals are not as the plug-in expects (".concat(error.toString).concat(")")
}
