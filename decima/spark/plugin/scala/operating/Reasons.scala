package org.apache.spark.scheduler.decima

import java.math.{BigDecimal, MathContext}

/** The words in which the tab and the decision log explain an order. */
private object Reasons {
  def ofWork(query: ExpectedQuery): String =
    query.dag.earlierRun.fold("guessed from its stages so far")(name => s"going by the earlier run $name")

  def ofPlace(query: ExpectedQuery, plan: Plan): String =
    if (plan.scheduler != LeastWork.Name) s"The scheduler ${plan.scheduler} put it here"
    else if (LeastWork.nearDeadlineMs(query, plan.situation).nonEmpty) "Its deadline is near"
    else if (plan.situation.queries.exists(_.arrival.urgency.weight != 1)) "The least work for its weight goes first"
    else "The least work goes first"

  def seconds(timeMs: Double): String = plain(timeMs / 1000)

  /** Three digits, or the whole number if that has more. */
  def plain(number: Double): String =
    if (number >= 100) math.round(number).toString
    else new BigDecimal(number).round(new MathContext(3)).stripTrailingZeros.toPlainString
}
