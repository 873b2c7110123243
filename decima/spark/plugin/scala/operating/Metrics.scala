package org.apache.spark.scheduler.decima

import com.codahale.metrics.{Gauge, MetricRegistry}

/** The plug-in's metrics, which Spark's own sinks publish (docs/spark/operating.md). */
private object Metrics {
  private val Failed = 0

  def register(registry: MetricRegistry, status: Status, overview: () => Option[Overview]): Unit = {
    def gauge(name: String)(value: => Double): Unit =
      registry.register(name, new Gauge[Double] { override def getValue: Double = value })
    def ofOverview(name: String)(value: Overview => Double): Unit = gauge(name)(overview().fold(0.0)(value))

    gauge("state")(if (status.failure.nonEmpty) Failed else status.mode.id)
    registry.register("fallbacks", status.fallbacks)
    registry.register("planTime", status.planTime)
    ofOverview("recognisedShare")(_.recognisedShare)
    ofOverview("overdueQueries")(_.situation.overdue.size)
    ofOverview("runningQueries")(_.situation.queries.size)
    ofOverview("knownPlans")(_.knownPlans)
  }
}
