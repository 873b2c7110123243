package org.apache.spark.scheduler.decima

import org.apache.spark.SparkContext
import org.apache.spark.resource.{ResourceProfile, TaskResourceProfile}
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend

private object Slots {
  /** The slots of the default resource profile's executors, and of those of the profiles that are in use. */
  def count(context: SparkContext, profilesInUse: Set[Int]): Int = {
    val profiles = context.resourceProfileManager
    val others = (profilesInUse - ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID).toList.map(profiles.resourceProfileFromId)
    context.maxNumConcurrentTasks(profiles.defaultResourceProfile) + others.map(ofOwnExecutors(context, _)).sum
  }

  /** Spark's own count fails for a profile that does not state its tasks' cores. */
  private def ofOwnExecutors(context: SparkContext, profile: ResourceProfile): Int = context.schedulerBackend match {
    case backend: CoarseGrainedSchedulerBackend if !profile.isInstanceOf[TaskResourceProfile] =>
      val executors = backend.getExecutorIds().count(backend.getExecutorResourceProfileId(_) == profile.id)
      executors * profile.maxTasksPerExecutor(context.conf)
    case _ => 0
  }
}
