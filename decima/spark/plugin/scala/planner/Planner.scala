package org.apache.spark.scheduler.decima

import java.util.concurrent.{CompletableFuture, CompletionException}

import _root_.decima.Warnings

/**
 * Asks the Python planner for plans, and starts it again if it dies. Whenever it has no plan, the jar's own
 * holds. The supervisor's thread calls it, and is woken when a reply comes.
 */
private final class Planner(settings: Settings, status: Status, wake: () => Unit) {
  import Messages.PlannerFault
  import Planner._

  /** Its latest plan, while its plans come in time. */
  @volatile var plan: Option[Plan] = None
  @volatile var state: State.Value = State.Starting
  /** Which of a query's weight and deadline its scheduler reads, from when it has said until it is given up. */
  @volatile var attributesRead: Option[Set[String]] = None

  private var process: Option[PlannerProcess] = None
  private var pending: Option[Request] = None
  private var unsent: Option[Situation] = None
  private var unsentEnded = Vector.empty[ExpectedQuery]
  private var sent = Map.empty[String, ExpectedQuery]
  private var restarts = 0
  private var hasWarnedOfDelay = false

  def isInTime: Boolean = state == State.Ready

  /** Keeps this for the next message, in place of any situation that has not been sent. */
  def tell(situation: Situation, ended: Seq[ExpectedQuery]): Unit = {
    unsent = Some(situation)
    unsentEnded = (unsentEnded ++ ended).takeRight(MostUnsentEnded)
  }

  /** Takes in the reply if it has come, and sends what is due. Returns any new plan. */
  def poll(): Option[Plan] =
    try {
      if (process.isEmpty && state == State.Starting) start()
      val made = pending.flatMap(awaited)
      if (pending.isEmpty && process.nonEmpty) unsent.foreach(sendUpdate)
      made
    } catch {
      case fault: PlannerFault =>
        handleFault(fault)
        None
    }

  def stop(): Unit = process.foreach(_.kill())

  private def start(): Unit = {
    process = Some(new PlannerProcess(settings))
    sent = Map.empty
    send(Messages.greeting(settings), None)
  }

  private def sendUpdate(situation: Situation): Unit = {
    val changed = situation.queries.filterNot(query => sent.get(query.name).contains(query))
    send(Messages.driverUpdate(situation, (unsentEnded ++ changed).sortBy(_.arrival.timeMs)), Some(situation))
    sent = situation.queries.map(query => query.name -> query).toMap
    unsent = None
    unsentEnded = Vector.empty
  }

  private def send(message: String, situation: Option[Situation]): Unit = {
    val reply = process.get.send(message)
    pending = Some(Request(reply, situation, Clock.ms))
    reply.whenComplete((_, _) => wake())
  }

  private def awaited(request: Request): Option[Plan] = {
    val waitedMs = Clock.ms - request.sentMs
    if (waitedMs > settings.timeoutMs && state == State.Ready) giveWayWhileLate()
    if (!request.reply.isDone && waitedMs - PatienceMs > settings.timeoutMs) throw new PlannerFault("never answered")
    if (request.reply.isDone) handleReply(request, isLate = waitedMs > settings.timeoutMs) else None
  }

  private def handleReply(request: Request, isLate: Boolean): Option[Plan] = {
    pending = None
    val line = try request.reply.join() catch {
      case error: CompletionException => throw new PlannerFault(error.getCause.getMessage)
    }
    val reply = Messages.parseReply(line)
    if (state == State.Starting) {
      attributesRead = Some(reply.attributesRead)
      state = State.Ready
      Warnings.log.info("Decima's planner is ready")
    }
    for (situation <- request.situation; entries <- reply.plan if !isLate) yield {
      for (entry <- entries if !situation.queryOfWaiting.contains(entry.taskSet)) {
        throw new PlannerFault(s"planned the task set ${entry.taskSet}, which was not waiting")
      }
      state = State.Ready
      plan = Some(Plan(settings.scheduler, situation, entries, reply.planMs))
      plan.get
    }
  }

  private def giveWayWhileLate(): Unit = {
    giveWay(State.Late)
    if (!hasWarnedOfDelay) {
      warn(s"has not answered within ${settings.timeoutMs} ms. Its plans count again if they come in time")
    }
    hasWarnedOfDelay = true
  }

  /** A planner that has never been ready lacks something, which starting it again would not bring. */
  private def handleFault(fault: PlannerFault): Unit = {
    val startsAgain = attributesRead.nonEmpty && restarts < MostRestarts
    stop()
    process = None
    pending = None
    restarts += 1
    if (!startsAgain) attributesRead = None
    giveWay(if (startsAgain) State.Starting else State.GivenUp)
    val next = if (startsAgain) s"It is started again ($restarts of $MostRestarts)" else "It is not started again"
    warn(s"${fault.getMessage.trim.stripSuffix(".")}. $next")
  }

  private def giveWay(next: State.Value): Unit = {
    if (state != State.Late) status.countFallback()
    plan = None
    state = next
  }

  private def warn(cause: String): Unit = status.warn(s"Decima orders by least remaining work: the planner $cause")
}

private object Planner {
  object State extends Enumeration {
    val Starting: Value = Value("starting")
    val Ready: Value = Value("ready")
    val Late: Value = Value("late")
    val GivenUp: Value = Value("given up")
  }

  private val MostRestarts = 3
  /** A planner that is this late is killed. One that starts on a new machine must have time to compile. */
  private val PatienceMs = 300000L
  /** The planner remembers no more than these. */
  private val MostUnsentEnded = 100

  /** A message that awaits its reply. The greeting has no situation. */
  private final case class Request(reply: CompletableFuture[String], situation: Option[Situation], sentMs: Long)
}
