package org.apache.spark.scheduler.decima

import java.util.concurrent.locks.LockSupport

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.TaskSetManager

/** Follows the latest plan at each offer. On a thread of its own, it watches the driver and makes the next. */
private final class Supervisor(
    context: SparkContext,
    settings: Settings,
    status: Status,
    memory: RunMemory,
    sql: SqlListener,
    fail: Throwable => Unit) {
  import Supervisor._

  val tracker = new QueryTracker(settings.maxWaitMs)
  val knowledge = new Knowledge(memory, context.applicationId)
  private val scheduler = context.taskScheduler
  private val sparkMode = Sorting.sparkModes.get(settings.scheduler)
  private val thread = new Thread(() => run(), "decima-supervisor")
  val planner: Option[Planner] =
    if (settings.needsPlanner) Some(new Planner(settings, status, () => LockSupport.unpark(thread))) else None
  val clients = new ClientSettings(settings, status, () => attributesRead)
  @volatile private var ownPlan = Plan(LeastWork.Name, Situation(0, 1, Vector.empty, Nil), Vector.empty, 0)
  @volatile private var slots = 1
  @volatile private var isStopped = false

  // Only the thread uses these.
  private val log = new DecisionLog(settings.decisionLog, context.applicationId, status)
  private val arrivals = mutable.Map.empty[Query, Arrival]
  private var plannedFor = QueueState(Set.empty, 0)
  private var refreshedMs, plannedMs = Clock.ms

  def plan: Plan = planner.flatMap(_.plan).getOrElse(ownPlan)

  /** The queries as they were last looked at, which may be later than the plan. */
  def situation: Situation = ownPlan.situation

  def start(): Unit = {
    thread.setDaemon(true)
    thread.start()
  }

  /** It may be called under the scheduler's lock, so it does not wait. */
  def stop(): Unit = {
    isStopped = true
    LockSupport.unpark(thread)
  }

  def awaitEnd(): Unit = thread.join(LastStepMs)

  /** Notes an offer, under the scheduler's lock. */
  def recordOffer(all: Sorting.TaskSets): Unit = {
    val hasNew = tracker.recordOffer(all)
    // The thread has to wait for the lock, so it sees whether this offer did start a stage's last task.
    def mayExhaust(taskSet: TaskSetManager) = (1 to slots).contains(taskSet.numTasks - taskSet.taskInfos.size)
    if (all.size > 1 && (hasNew || all.exists(mayExhaust))) LockSupport.unpark(thread)
  }

  /** Given all task sets of a recorded offer, what sorts any group of them. */
  def sorter(all: Sorting.TaskSets): Sorting.Sort = {
    val followed = plan
    sparkMode.fold(Sorting.byPlace(tracker.place(_, followed, slots)))(_(all))
  }

  private def attributesRead: Set[String] =
    if (sparkMode.nonEmpty) Set.empty else planner.flatMap(_.attributesRead).getOrElse(Settings.OfClients)

  private def run(): Unit =
    try {
      while (!isStopped) {
        step()
        Thread.sleep(RestMs)
        LockSupport.parkNanos(TickMs * 1000000)
      }
      refresh() // The application's last queries have something to teach too.
      catchUp()
    } catch {
      case error: Throwable => fail(error)
    } finally {
      planner.foreach(_.stop())
      log.close()
    }

  private def step(): Unit = {
    slots = math.max(1, Slots.count(context, scheduler.synchronized(tracker.profilesInUse)))
    val queueState = QueueState(refresh(), slots)
    if (queueState.queued.size > 1 && queueState != plannedFor || Clock.ms - plannedMs >= ReplanMs) {
      plannedFor = queueState
      plannedMs = Clock.ms
      replan()
    }
    planner.flatMap(_.poll()).foreach(record)
  }

  private def refresh(): Set[String] = {
    val elapsedMs = Clock.ms - refreshedMs
    refreshedMs += elapsedMs
    scheduler.synchronized(tracker.refresh(refreshedMs, elapsedMs))
  }

  private def replan(): Unit = {
    val (begunNs, nowMs) = (System.nanoTime, System.currentTimeMillis)
    val ended = catchUp()
    val now = Situation(nowMs, slots, knowledge.expected, scheduler.synchronized(tracker.overdueNames))
    ownPlan = Plan(LeastWork.Name, now, LeastWork.entries(now), (System.nanoTime - begunNs) / 1e6)
    if (status.mode != Mode.Off && sparkMode.isEmpty) {
      planner.foreach(_.tell(now, ended))
      if (now.hasChoice && !planner.exists(_.isInTime)) record(ownPlan)
    }
  }

  /** Passes on what has changed in the driver, and returns the queries that have ended. */
  private def catchUp(): Seq[ExpectedQuery] = {
    val changes = scheduler.synchronized(tracker.drainChanges())
    val nowMs = System.currentTimeMillis
    val updates = changes.map { case QueryTracker.Change(query, taskSets, hasEnded) =>
      val arrival = arrivals.getOrElseUpdate(query, query.arrival(clients))
      if (hasEnded) arrivals -= query
      val start = query.firstExecution.flatMap(sql.takeStart).filter(_.time >= status.watchedSinceMs)
      for (event <- start if event.description != null) query.description = event.description
      QueryUpdate(arrival, start.map(event => SqlPlan.of(event.sparkPlanInfo)), taskSets.map(_.status(nowMs)), hasEnded)
    }
    sql.forgetEnded()
    knowledge.catchUp(updates, status.watchedSinceMs)
  }

  private def record(made: Plan): Unit = {
    status.recordPlan(made.tookMs)
    log.add(made)
  }
}

private object Supervisor {
  /** The least and the most time between two refreshes of the tracker. */
  private val RestMs = 2L
  private val TickMs = 250L
  /** Estimates change as tasks run, so a plan is made again after this even if nothing else has happened. */
  private val ReplanMs = 1000L
  private val LastStepMs = 3000L

  /** The waiting task sets and the slots. A plan is out of date once they change. */
  private final case class QueueState(queued: Set[String], slots: Int)
}

/** A clock that is never set back. */
private object Clock {
  def ms: Long = System.nanoTime / 1000000
}
