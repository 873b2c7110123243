package org.apache.spark.scheduler.decima

import java.io.{BufferedReader, File, InputStream, InputStreamReader, IOException}
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.{CompletableFuture, TimeUnit}

import scala.util.Try

import _root_.decima.Warnings

import org.apache.spark.util.ThreadUtils

/** The Python planner, as a child of the driver. It ends when its standard input does. */
private final class PlannerProcess(settings: Settings) {
  import Messages.PlannerFault

  private val process = {
    val builder = new ProcessBuilder(settings.python, "-P", "-m", "decima.spark.plugin.planner")
    for (path <- settings.pythonPath) builder.environment.merge("PYTHONPATH", path, _ + File.pathSeparator + _)
    try builder.start()
    catch { case error: IOException => throw new PlannerFault(s"could not be started: ${error.getMessage}") }
  }
  private val replies = lines(process.getInputStream)
  @volatile private var lastErrorLine = ""
  private val threads = ThreadUtils.newDaemonFixedThreadPool(2, "decima-planner-io")
  private val errorsRelayed = CompletableFuture.runAsync(() => relayStandardError(), threads)

  /** Sends a line and reads the reply, both on another thread, since a frozen planner blocks writes too. */
  def send(line: String): CompletableFuture[String] = CompletableFuture.supplyAsync(() => exchange(line), threads)

  def kill(): Unit = {
    // On a thread of its own, since after the signal it waits for any write that is blocked.
    val killer = new Thread(() => process.destroyForcibly(), "decima-planner-kill")
    killer.setDaemon(true)
    killer.start()
    threads.shutdown()
  }

  private def exchange(line: String): String = {
    try {
      process.getOutputStream.write((line + "\n").getBytes(UTF_8))
      process.getOutputStream.flush()
    } catch {
      case _: IOException => // It has ended, but may have said why.
    }
    Option(replies.readLine()).getOrElse {
      Try(errorsRelayed.get(1, TimeUnit.SECONDS))
      val status = if (process.waitFor(1, TimeUnit.SECONDS)) s" with status ${process.exitValue}" else ""
      throw new PlannerFault(s"has ended$status. $lastErrorLine".trim)
    }
  }

  private def relayStandardError(): Unit = lines(process.getErrorStream).lines.forEach { line =>
    lastErrorLine = line
    Warnings.log.info("Planner: {}", line: Any)
  }

  private def lines(stream: InputStream) = new BufferedReader(new InputStreamReader(stream, UTF_8))
}
