package org.apache.spark.scheduler.decima

import java.io.File

import scala.collection.JavaConverters._

import com.fasterxml.jackson.core.JsonToken
import com.fasterxml.jackson.databind.JsonNode

import org.apache.spark.util.Utils

/** Reads the runs in a workload file (docs/reference/formats.md), a job at a time, as the file can be large. */
private object WorkloadFile {
  private val Format = 3

  def read(file: File): RunMemory = Utils.tryWithResource(Json.mapper.getFactory.createParser(file)) { parser =>
    val memory = new RunMemory
    val head = Json.newObject
    if (parser.nextToken() != JsonToken.START_OBJECT) throw new Json.WrongContent("is not a workload file")
    while (parser.nextToken() == JsonToken.FIELD_NAME) {
      val key = parser.currentName
      if (parser.nextToken() == JsonToken.START_ARRAY && key == "jobs") {
        while (parser.nextToken() != JsonToken.END_ARRAY) runOf(parser.readValueAsTree[JsonNode]).foreach(memory.learn)
      } else head.replace(key, parser.readValueAsTree[JsonNode])
    }
    Json.checkFormat(head.path("format"), Format)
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
