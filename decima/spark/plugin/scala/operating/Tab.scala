package org.apache.spark.scheduler.decima

import java.util.UUID

import scala.xml.{Node, NodeSeq}

import org.apache.spark.ui.{SparkUI, SparkUITab, UIUtils, WebUIPage}

/** The plug-in's tab in Spark's UI. It is built of XML nodes, which keep users' text as text. */
private final class Tab(ui: SparkUI, status: Status, overview: () => Option[Overview]) extends SparkUITab(ui, "decima") {
  private val LongestDescription = 300
  /** Spark's pages take only GET, so a switch needs this from the page, and no link or reload can repeat it. */
  private var token = UUID.randomUUID.toString

  attachPage(new WebUIPage("") {
    override def render(request: Servlet.Request): Seq[Node] =
      UIUtils.headerSparkPage(request, "Decima", content(request), Tab.this)
  })

  private def content(request: Servlet.Request): NodeSeq = {
    val refusal = switchIfAsked(request)
    val queue = overview().filter(_ => status.mode != Mode.Off).map(working => queueTable(working.queue, request))
    <div>
      {refusal.map(text => <p class="alert alert-warning">{text}</p>).toSeq}
      <ul id="decima-state" class="list-unstyled">
        {facts.map { case (name, value) => <li><strong>{name}: </strong>{value}</li> }}
      </ul>
      {if (maySwitch(request)) switches else NodeSeq.Empty}
      {queue.getOrElse(NodeSeq.Empty)}
      {if (status.warnings.isEmpty) NodeSeq.Empty else warnings}
    </div>
  }

  /** Whoever may kill a job in this UI may switch the plug-in. */
  private def maySwitch(request: Servlet.Request): Boolean =
    status.failure.isEmpty && ui.killEnabled && ui.securityManager.checkModifyPermissions(request.getRemoteUser)

  /** Returns why not, if it was asked in vain. */
  private def switchIfAsked(request: Servlet.Request): Option[String] = synchronized {
    Mode.named(request.getParameter("mode")).filter(_ != status.mode).flatMap { mode =>
      if (!maySwitch(request)) Some("Nothing was switched, as that is not allowed here.")
      else if (request.getParameter("token") != token) Some("Nothing was switched, as the page was out of date.")
      else {
        token = UUID.randomUUID.toString
        status.switchTo(mode, s"${Option(request.getRemoteUser).getOrElse(request.getRemoteAddr)} in the UI")
        None
      }
    }
  }

  private def facts: Seq[(String, String)] = {
    val state = status.failure.map(cause => s"failed, so Spark's own order holds: $cause").getOrElse {
      status.mode match {
        case Mode.On => "on"
        case Mode.Shadow => "shadow, so Spark's own order holds, and the queue below is only a plan"
        case _ => "off, so Spark's own order holds"
      }
    }
    val ofWork = overview().toSeq.flatMap { working =>
      val planner = working.plannerState.fold("") {
        case Planner.State.Ready => ", whose planner is ready"
        case other => s", whose planner is $other, so the least remaining work goes first"
      }
      val recognised = math.round(100 * working.recognisedShare)
      Seq(
        "Scheduler" -> s"${working.settings.scheduler}$planner",
        "Slots" -> working.situation.slots.toString,
        "Known SQL plans" -> working.knownPlans.toString,
        "Recognised" -> s"$recognised% of the SQL queries that have ended",
        "Median time to plan" -> s"${Reasons.plain(status.planTime.getSnapshot.getMedian / 1e6)} ms")
    }
    ("State" -> state) +: ofWork :+ ("Fallbacks" -> status.fallbacks.getCount.toString)
  }

  private def switches: NodeSeq =
    <form method="get" class="mb-3">
      <input type="hidden" name="token" value={synchronized(token)}/>
      {for (mode <- Mode.values.toSeq.reverse if mode != status.mode) yield
        <button type="submit" name="mode" value={mode.toString} class="btn btn-sm btn-outline-secondary mr-1 me-1">
          Switch to {mode}
        </button>}
    </form>

  private def queueTable(rows: Vector[QueueRow], request: Servlet.Request): NodeSeq = {
    val headings =
      Seq("Place", "Query", "Description", "Work left", "Weight", "Deadline", "Running tasks", "Waited", "Reason")
    <h4>Queue ({rows.size})</h4> ++ (if (rows.isEmpty) <p>No query is running.</p> else
      <table id="decima-queue" class="table table-bordered table-sm table-striped">
        <thead><tr>{headings.map(heading => <th>{heading}</th>)}</tr></thead>
        <tbody>{rows.map(queueRow(_, request))}</tbody>
      </table>)
  }

  private def queueRow(row: QueueRow, request: Servlet.Request): Node = {
    val page = if (row.id.isSql) "/SQL/execution/" else "/jobs/job/"
    val link = s"${UIUtils.prependBaseUri(request, basePath)}$page?id=${row.id.number}"
    val work = row.expected.fold("")(query => s"${Reasons.seconds(query.dag.workLeftMs)} slot-seconds")
    <tr>
      <td>{row.place.getOrElse("")}</td>
      <td style="white-space: nowrap"><a href={link}>{row.id}</a></td>
      <td style="overflow-wrap: anywhere; width: 30%">{row.description.take(LongestDescription)}</td>
      <td>{work}<br/><small>{row.expected.fold("")(Reasons.ofWork)}</small></td>
      <td>{row.expected.fold("")(query => Reasons.plain(query.arrival.urgency.weight))}</td>
      <td>{row.expected.fold("")(query => deadline(query.arrival))}</td>
      <td>{row.runningTasks}</td>
      <td>{UIUtils.formatDuration(row.waitedMs)}<br/><small>{if (row.isOverdue) "overdue" else ""}</small></td>
      <td>{row.reason}</td>
    </tr>
  }

  private def deadline(arrival: Arrival): String = arrival.urgency.deadlineMs.fold("") { deadlineMs =>
    val dueInMs = arrival.timeMs + deadlineMs - System.currentTimeMillis
    if (dueInMs >= 0) s"in ${UIUtils.formatDuration(dueInMs)}" else s"${UIUtils.formatDuration(-dueInMs)} ago"
  }

  private def warnings: NodeSeq =
    <h4>Latest warnings</h4> ++
      <ul id="decima-warnings" class="list-unstyled">
        {status.warnings.map { case (timeMs, text) => <li>{UIUtils.formatDate(timeMs)}: {text}</li> }}
      </ul>
}
