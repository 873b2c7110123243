package org.apache.spark.scheduler.decima

import java.io.{File, IOException}
import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.Files
import java.util.concurrent.TimeUnit

import scala.collection.mutable

import _root_.decima.Warnings
import com.fasterxml.jackson.core.JsonProcessingException

import org.apache.spark.util.ThreadUtils

/** Watches the operator's files and saves the memory, on a thread of its own, so that no plan waits for a disk. */
private final class FileKeeper(settings: Settings, status: Status, memory: RunMemory, fail: Throwable => Unit) {
  import FileKeeper._

  private val thread = ThreadUtils.newDaemonSingleThreadScheduledExecutor("decima-files")
  /** When each watched file was last written, its length, and whether it could be read. */
  private val versions = mutable.Map.empty[File, (Long, Long, Boolean)]
  private var savedChanges = 0L
  private var lastSaveFault: Option[String] = None

  def start(): Unit = {
    for (file <- settings.controlFile if !file.getAbsoluteFile.getParentFile.isDirectory) {
      status.warn(s"Decima cannot be switched by $file, as its folder does not exist")
    }
    followControlFile() // Before the first offer, so that a plug-in that was switched off stays so.
    thread.execute(guarded {
      followWorkload()
      loadMemory()
    })
    repeat(WatchMs) {
      followControlFile()
      followWorkload()
    }
    repeat(SaveMs)(saveMemory())
  }

  /** Saves once more, and waits a little for that. */
  def close(): Unit = {
    thread.execute(guarded(saveMemory()))
    thread.shutdown()
    thread.awaitTermination(LastSaveMs, TimeUnit.MILLISECONDS)
  }

  private def followControlFile(): Unit = for (file <- settings.controlFile if hasChanged(file) && file.length > 0) {
    warnOf("Decima's mode stays as it is", faultOf(file) {
      // Only the letters count, whatever the file's encoding.
      def word = new String(Files.readAllBytes(file.toPath), ISO_8859_1).replaceAll("[^A-Za-z]", "")
      val mode = if (file.length > LongestControlFile) None else Mode.named(word)
      status.switchTo(mode.getOrElse(throw new Json.WrongContent("must hold one of on, shadow and off")), file.toString)
    })
  }

  private def followWorkload(): Unit = for (file <- settings.workload if hasChanged(file)) {
    warnOf("Decima goes on with what it knows, without its workload", faultOf(file) {
      adopt(WorkloadFile.read(file), file, isSaved = false)
    })
  }

  private def loadMemory(): Unit = for (file <- settings.memoryFile) {
    warnOfSaveFault(faultOf(file) {
      adopt(MemoryFile.read(file), file, isSaved = true)
      if (!file.getAbsoluteFile.getParentFile.canWrite) throw new IOException("its folder is missing or read-only")
    })
  }

  private def saveMemory(): Unit = for (file <- settings.memoryFile if memory.changeCount != savedChanges) {
    val changes = memory.changeCount
    warnOfSaveFault(faultOf(file) {
      MemoryFile.save(memory.changedSince(savedChanges), file)
      savedChanges = changes
    })
  }

  private def adopt(read: RunMemory, file: File, isSaved: Boolean): Unit = {
    memory.adopt(read, isSaved)
    Warnings.log.info(s"Decima has read ${read.plans} plans from $file")
  }

  private def hasChanged(file: File): Boolean = {
    val version = (file.lastModified, file.length, file.canRead)
    !versions.put(file, version).contains(version)
  }

  /** Saving is tried again and again, so only the first of a series of faults is logged. */
  private def warnOfSaveFault(fault: Option[String]): Unit = {
    if (lastSaveFault.isEmpty) warnOf("Decima cannot keep its memory, and leaves the file alone", fault)
    lastSaveFault = fault
  }

  private def warnOf(outcome: String, fault: Option[String]): Unit = fault.foreach(cause => status.warn(s"$outcome: $cause"))

  private def faultOf(file: File)(work: => Unit): Option[String] =
    try {
      work
      None
    } catch {
      // Jackson's own message would quote the file.
      case _: JsonProcessingException => Some(s"$file: is not JSON, or is cut short")
      case error: IOException => Some(s"$file: ${error.getMessage.replace(s"$file (", "").stripSuffix(")")}")
    }

  private def repeat(periodMs: Long)(work: => Unit): Unit =
    thread.scheduleWithFixedDelay(guarded(work), periodMs, periodMs, TimeUnit.MILLISECONDS)

  private def guarded(work: => Unit): Runnable = () => try work catch { case error: Throwable => fail(error) }
}

private object FileKeeper {
  private val WatchMs = 1000L
  private val SaveMs = 30000L
  private val LastSaveMs = 5000L
  private val LongestControlFile = 100
}
