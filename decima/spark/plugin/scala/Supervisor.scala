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

  private val census = new Census(settings.maxWaitMs)
  private val sqlPlans = new SqlPlans
  private val thread = new Thread(() => run(), "decima-supervisor")
  /** None while Spark's own order holds. */
  @volatile private var plan: Option[Map[String, Order.Planned]] = None
  @volatile private var slots = 1
  @volatile private var isStopped = false
  @volatile private var planner: Option[PlannerProcess] = None

  // Only the thread uses these.
  private var question: Option[Question] = None
  private var planned = Situation(Set.empty, 0)
  private var lookedMs, toldMs = clockMs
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
    val hasNew = census.noteOffer(all)
    // The thread has to wait for the lock, so it sees whether this offer did start a stage's last task.
    def mayExhaust(taskSet: TaskSetManager) = (1 to slots).contains(taskSet.numTasks - taskSet.taskInfos.size)
    if (all.size > 1 && (hasNew || all.exists(mayExhaust))) LockSupport.unpark(thread)
    plan.map(Order.byPlan(_, slots, census))
  }

  private def run(): Unit =
    try {
      planner = Some(new PlannerProcess(settings))
      // That queue is the least busy. One of our own would wake another thread for every task.
      context.listenerBus.addToManagementQueue(sqlPlans)
      ask(Messages.greeting(context.applicationId, settings), Set.empty, math.max(StartMs, settings.timeoutMs))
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
    question.foreach(hear(_, nowMs))
    slots = math.max(1, context.maxNumConcurrentTasks(context.resourceProfileManager.defaultResourceProfile))
    val situation = Situation(scheduler.synchronized(census.look(nowMs, nowMs - lookedMs)), slots)
    lookedMs = nowMs
    val hasChoice = situation.queued.size > 1
    if (question.isEmpty && (hasChoice && situation != planned || nowMs - toldMs >= RefreshMs)) {
      val (news, overdue) = scheduler.synchronized((census.takeNews(), census.overdueIds))
      val asked = if (hasChoice) situation.queued ++ news.taskSets.map(_.taskSet.taskSet.id) else Set.empty[String]
      ask(Messages.news(news, sqlPlans, overdue, slots, hasChoice), asked, settings.timeoutMs)
      sqlPlans.forgetEnded()
      planned = situation
      toldMs = nowMs
    }
  }

  private def ask(message: String, taskSets: Set[String], timeoutMs: Long): Unit = {
    val answer = planner.get.ask(message)
    val deadlineMs = clockMs + timeoutMs
    question = Some(Question(answer, taskSets, deadlineMs, timeoutMs))
    answer.whenComplete((_, _) => LockSupport.unpark(thread))
  }

  private def hear(asked: Question, nowMs: Long): Unit =
    if (asked.answer.isDone) {
      val line = try asked.answer.join() catch { case error: CompletionException => throw error.getCause }
      val reply = Messages.reply(line)
      reply.warning.foreach(each => Warnings.log.warn("Decima: {}", each: Any))
      for (entries <- reply.plan; id <- entries.keys if !asked.taskSets(id)) {
        throw new PlannerFault(s"planned the task set $id, which was not waiting")
      }
      if (!isLate && reply.plan.nonEmpty) plan = reply.plan
      if (!isReady) Warnings.log.info("Decima's planner is ready")
      isReady = true
      question = None
      isLate = false
    } else if (nowMs > asked.deadlineMs + PatienceMs || isLate && census.untoldCount > MostUntold) {
      throw new PlannerFault("never answered")
    } else if (nowMs > asked.deadlineMs) {
      plan = None
      sqlPlans.forgetEnded()
      isLate = true
      if (!hasWarned) {
        Warnings.sparksOwnOrder(
          s"the planner has not answered within ${asked.timeoutMs} ms. Its plans count again if they come in time")
      }
      hasWarned = true
    }
}

private object Supervisor {
  /** The least and the most time between two looks at the driver. */
  private val RestMs = 2L
  private val TickMs = 250L
  /** Estimates change as tasks run, so a plan is made again after this even if nothing else has happened. */
  private val RefreshMs = 1000L
  private val StartMs = 20000L
  /** A planner that is this late is killed. One that starts on a new machine must have time to compile. */
  private val PatienceMs = 300000L
  /** So is a late one once this many stages have ended, as they take up the driver's heap. */
  private val MostUntold = 2000

  /** A plan is out of date once this changes. */
  private final case class Situation(queued: Set[String], slots: Int)

  private final case class Question(
      answer: CompletableFuture[String],
      taskSets: Set[String],
      deadlineMs: Long,
      timeoutMs: Long)

  private def clockMs: Long = System.nanoTime / 1000000
}
