package org.apache.spark.scheduler.decima

import java.util.concurrent.{CompletableFuture, CompletionException}
import java.util.concurrent.locks.LockSupport

import scala.collection.mutable.ArrayBuffer
import scala.util.Try

import _root_.decima.Warnings

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{TaskSchedulerImpl, TaskSetManager}

/** Follows the latest plan at each offer. On a thread of its own, it watches the driver and asks for the next. */
private final class Supervisor(
    context: SparkContext,
    scheduler: TaskSchedulerImpl,
    settings: Settings,
    installation: Installation)
    extends Order {
  import Messages.PlannerFault
  import Supervisor._

  private val tracker = new QueryTracker(settings.maxWaitMs)
  private val sqlPlans = new SqlPlans
  private val thread = new Thread(() => run(), "decima-supervisor")
  /** The plan to follow, or None while Spark's own order holds. */
  @volatile private var plan: Option[Map[String, Order.Planned]] = None
  @volatile private var slots = 1
  @volatile private var isStopped = false
  @volatile private var planner: Option[PlannerProcess] = None

  // Only the thread uses these.
  private var pending: Option[Request] = None
  private var plannedFor = QueueState(Set.empty, 0)
  private var refreshedMs, sentMs = clockMs
  private var isReady, isLate, hasWarned = false

  def start(): Unit = {
    thread.setDaemon(true)
    thread.start()
  }

  def stop(): Unit = {
    isStopped = true
    planner.foreach(_.kill())
    LockSupport.unpark(thread)
  }

  override def sorter(all: ArrayBuffer[TaskSetManager]): Option[Order.Sort] = {
    val hasNew = tracker.recordOffer(all)
    // The thread has to wait for the lock, so it sees whether this offer did start a stage's last task.
    def mayExhaust(taskSet: TaskSetManager) = (1 to slots).contains(taskSet.numTasks - taskSet.taskInfos.size)
    if (all.size > 1 && (hasNew || all.exists(mayExhaust))) LockSupport.unpark(thread)
    plan.map(Order.byPlan(_, slots, tracker))
  }

  private def run(): Unit =
    try {
      planner = Some(new PlannerProcess(settings))
      // That queue is the least busy. One of our own would wake another thread for every task.
      context.listenerBus.addToManagementQueue(sqlPlans)
      send(Messages.greeting(context.applicationId, settings), Set.empty, math.max(StartMs, settings.timeoutMs))
      while (!isStopped) {
        step()
        Thread.sleep(RestMs)
        LockSupport.parkNanos(TickMs * 1000000)
      }
    } catch {
      case fault: PlannerFault if isLate => // A warning has already said that Spark's order holds.
        Warnings.log.info("The planner {}", fault.getMessage: Any)
        installation.close()
      case fault: PlannerFault => installation.fail(s"the planner ${fault.getMessage}")
      case error: Throwable => installation.fail(Warnings.internals(error))
    } finally {
      planner.foreach(_.kill())
      Try(context.listenerBus.removeListener(sqlPlans))
    }

  private def step(): Unit = {
    val nowMs = clockMs
    pending.foreach(handleReply(_, nowMs))
    slots = math.max(1, context.maxNumConcurrentTasks(context.resourceProfileManager.defaultResourceProfile))
    val queueState = QueueState(scheduler.synchronized(tracker.refresh(nowMs, nowMs - refreshedMs)), slots)
    refreshedMs = nowMs
    val hasChoice = queueState.queued.size > 1
    if (pending.isEmpty && (hasChoice && queueState != plannedFor || nowMs - sentMs >= ReplanMs)) {
      val (updates, overdue) = scheduler.synchronized((tracker.drainUpdates(), tracker.overdueIds))
      val plannable =
        if (hasChoice) queueState.queued ++ updates.taskSets.map(_.taskSet.taskSet.id) else Set.empty[String]
      send(Messages.driverUpdate(updates, sqlPlans, overdue, slots, hasChoice), plannable, settings.timeoutMs)
      sqlPlans.forgetEnded()
      plannedFor = queueState
      sentMs = nowMs
    }
  }

  private def send(message: String, taskSets: Set[String], timeoutMs: Long): Unit = {
    val reply = planner.get.send(message)
    val deadlineMs = clockMs + timeoutMs
    pending = Some(Request(reply, taskSets, deadlineMs, timeoutMs))
    reply.whenComplete((_, _) => LockSupport.unpark(thread))
  }

  /** Follows the reply if it has come. Otherwise it falls back to Spark's order once the reply is late. */
  private def handleReply(request: Request, nowMs: Long): Unit =
    if (request.reply.isDone) {
      val line = try request.reply.join() catch { case error: CompletionException => throw error.getCause }
      val reply = Messages.parseReply(line)
      reply.warning.foreach(warning => Warnings.log.warn("Decima: {}", warning: Any))
      for (entries <- reply.plan; id <- entries.keys if !request.taskSets(id)) {
        throw new PlannerFault(s"planned the task set $id, which was not waiting")
      }
      if (!isLate && reply.plan.nonEmpty) plan = reply.plan
      if (!isReady) Warnings.log.info("Decima's planner is ready")
      isReady = true
      pending = None
      isLate = false
    } else if (nowMs > request.deadlineMs + PatienceMs || isLate && tracker.unsentCount > MaxUnsent) {
      throw new PlannerFault("never answered")
    } else if (nowMs > request.deadlineMs) {
      plan = None
      sqlPlans.forgetEnded()
      isLate = true
      if (!hasWarned) {
        Warnings.fallBackToSpark(
          s"the planner has not answered within ${request.timeoutMs} ms. Its plans count again if they come in time")
      }
      hasWarned = true
    }
}

private object Supervisor {
  /** The least and the most time between two refreshes of the tracker. */
  private val RestMs = 2L
  private val TickMs = 250L
  /** Estimates change as tasks run, so a plan is made again after this even if nothing else has happened. */
  private val ReplanMs = 1000L
  private val StartMs = 20000L
  /** A planner that is this late is killed. One that starts on a new machine must have time to compile. */
  private val PatienceMs = 300000L
  /** So is a late one once this many stages have ended, as they take up the driver's heap. */
  private val MaxUnsent = 2000

  /** The waiting task sets and the slots. A plan is out of date once they change. */
  private final case class QueueState(queued: Set[String], slots: Int)

  /** A message that awaits its reply, which may plan only these task sets. */
  private final case class Request(
      reply: CompletableFuture[String],
      taskSets: Set[String],
      deadlineMs: Long,
      timeoutMs: Long)

  private def clockMs: Long = System.nanoTime / 1000000
}
