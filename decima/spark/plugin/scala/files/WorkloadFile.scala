package org.apache.spark.scheduler.decima

import java.io.File

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.JsonNode

/** Reads the runs in a workload file (docs/reference/formats.md). */
private object WorkloadFile {
  private val Format = 3

  def read(file: File): RunMemory = {
    val memory = new RunMemory
    Json.checkFormat(Json.readEach(file, "jobs")(runOf(_).foreach(memory.learn)).path("format"), Format)
    if (memory.plans == 0) {
      throw new Json.WrongContent("has no job with the fingerprint of a SQL plan; import the event logs again")
    }
    memory
  }

  private def runOf(job: JsonNode): Option[Run] = {
    val spark = job.path("spark")
    // Without retries, which should not happen again.
    val taskSets = spark.path("task_sets").asScala.toVector.take(job.path("stages").size)
    val submitted = taskSets.indices.toVector.sortBy(taskSets(_).path("submitted_ms").asLong)
    val placeOf = submitted.zipWithIndex.toMap
    val stages = submitted.map(taskSets).zipWithIndex.map { case (taskSet, place) =>
      val timesMs = taskSet.path("task_ms").asScala.map(_.asDouble)
      val parents = taskSet.path("after").asScala.flatMap(parent => placeOf.get(parent.asInt)).filter(_ < place)
      RunStage(timesMs.size, math.max(ExpectedDag.ShortestTaskMs, timesMs.sum / timesMs.size), parents.toVector)
    }
    val run = Option(spark.path("fingerprint").textValue).map(Run(job.path("name").asText, _, stages))
    run.filter(_.isWellFormed)
  }
}
