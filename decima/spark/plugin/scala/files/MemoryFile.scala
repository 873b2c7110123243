package org.apache.spark.scheduler.decima

import java.io.{File, FileOutputStream}
import java.nio.file.{Files, StandardCopyOption}
import java.util.UUID

import scala.collection.JavaConverters._
import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode

import org.apache.spark.util.Utils

/** Keeps the memory across restarts (docs/reference/formats.md). It holds hashes and numbers, and no name. */
private object MemoryFile {
  private val Format = 1
  private val WrittenBy = "decima plug-in's memory"
  private val RunName = "in the memory file"

  /** A file that is missing or empty is an empty memory. */
  def read(file: File): RunMemory = {
    val memory = new RunMemory
    if (file.exists && !file.isFile) throw new Json.WrongContent("is not a plain file")
    if (file.length > 0) {
      var isDamaged = false
      val members = Json.readEach(file, "runs") { entry =>
        val run = runOf(entry)
        if (run.isWellFormed) memory.learn(run) else isDamaged = true
      }
      if (members.path("written_by").asText != WrittenBy) throw new Json.WrongContent("is not a memory file")
      Json.checkFormat(members.path("format"), Format)
      if (isDamaged) throw new Json.WrongContent("is damaged")
    }
    memory
  }

  /** Reads the file first, so that it replaces only a memory, and keeps what other applications have put there. */
  def save(changed: RunMemory, file: File): Unit = {
    val merged = read(file)
    merged.adopt(changed)
    val document = Json.newObject.put("written_by", WrittenBy).put("format", Format)
    val runs = document.putArray("runs")
    for (run <- merged.oldestFirst) {
      val stages = runs.addObject().put("fingerprint", run.fingerprint).putArray("stages")
      for (stage <- run.stages) {
        Json.putInts(stages.addObject().put("tasks", stage.tasks).put("task_ms", stage.taskMs), "parents", stage.parents)
      }
    }
    replace(file.getCanonicalFile, Json.mapper.writeValueAsBytes(document))
  }

  private def runOf(entry: JsonNode): Run = {
    val stages = entry.path("stages").asScala.toVector.map { stage =>
      val parents = stage.path("parents").asScala.map(_.asInt(-1)).toVector
      RunStage(stage.path("tasks").asInt, stage.path("task_ms").asDouble, parents)
    }
    Run(RunName, entry.path("fingerprint").asText, stages)
  }

  private def replace(file: File, content: Array[Byte]): Unit = {
    val partial = new File(file.getParentFile, s".${file.getName}.${UUID.randomUUID}.partial")
    try {
      Utils.tryWithResource(new FileOutputStream(partial)) { out =>
        out.write(content)
        out.getFD.sync()
      }
      if (file.exists) Try(Files.setPosixFilePermissions(partial.toPath, Files.getPosixFilePermissions(file.toPath)))
      Files.move(partial.toPath, file.toPath, StandardCopyOption.ATOMIC_MOVE)
    } finally partial.delete()
  }
}
