package org.apache.spark.scheduler.decima

import java.nio.charset.StandardCharsets.{ISO_8859_1, UTF_8}
import java.security.MessageDigest

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.sql.execution.SparkPlanInfo

/** What a SQL plan tells of its query before it runs: a name to know it by, and about how many stages it has. */
private final case class SqlPlan(fingerprint: String, stages: Int)

/** The fingerprint is the twin of `fingerprints.py`, down to the way in which Python spells what it hashes. */
private object SqlPlan {
  private val Column = """(?<![\p{L}\p{N}_])([\p{L}\p{N}_]++)#\p{Nd}""".r
  private val Digits = """\p{Nd}+""".r
  private val ScanOfNoTable = """Scan [\p{L}\p{N}_]+ *"""
  private val FirstPath = """\[([^,\]]*)""".r
  private val StartsStage = Set("Exchange", "BroadcastExchange", "Subquery")
  /** What lies below these has run elsewhere. */
  private val Reuses = "Reused|InMemoryTableScan|Scan In-memory".r

  def of(root: SparkPlanInfo): SqlPlan = {
    val stages = 1 + operators(root, node => Reuses.findPrefixOf(node.nodeName).isEmpty)
      .count(node => StartsStage(node.nodeName))
    SqlPlan(fingerprint(operators(root, _ => true)), stages)
  }

  /** What a query's fingerprint shares with that of the same query on other paths. */
  def planPart(fingerprint: String): String = fingerprint.takeWhile(_ != '-')

  /** Each operator before its children. A plan can be too deep for recursion. */
  private def operators(root: SparkPlanInfo, descends: SparkPlanInfo => Boolean): Vector[SparkPlanInfo] = {
    val found = new ArrayBuffer[SparkPlanInfo]
    var waiting = List(root)
    while (waiting.nonEmpty) {
      found += waiting.head
      waiting = (if (descends(waiting.head)) waiting.head.children.toList else Nil) ::: waiting.tail
    }
    found.toVector
  }

  private def fingerprint(nodes: Vector[SparkPlanInfo]): String = {
    val shapes = nodes.map { node =>
      val columns = Column.findAllMatchIn(node.simpleString).map(found => withoutDigits(found.group(1))).toVector
      val listed = columns.distinct.sortBy(inCodePointOrder)
      s"(${quoted(withoutDigits(node.nodeName))}, [${listed.map(quoted).mkString(", ")}], ${node.children.size})"
    }
    val paths = for {
      node <- nodes if node.nodeName.matches(ScanOfNoTable)
      path <- FirstPath.findFirstMatchIn(node.metadata.getOrElse("Location", ""))
    } yield quoted(withoutDigits(path.group(1)))
    if (paths.isEmpty) digest(shapes) else s"${digest(shapes)}-${digest(paths)}"
  }

  private def withoutDigits(text: String): String = Digits.replaceAllIn(text, "")

  /** Java would sort by UTF-16, and Python sorts by code points, as UTF-8's bytes do. */
  private def inCodePointOrder(text: String): String = new String(text.getBytes(UTF_8), ISO_8859_1)

  /** Spells a text as Python's `ascii` does. */
  private def quoted(text: String): String = {
    val quote = if (text.contains("'") && !text.contains("\"")) '"' else '\''
    val escapes = Map(quote -> quote, '\\' -> '\\', '\t' -> 't', '\n' -> 'n', '\r' -> 'r')
    text.codePoints.toArray.map {
      case code if code < 0x7f && escapes.contains(code.toChar) => "\\" + escapes(code.toChar)
      case code if code >= 0x20 && code < 0x7f => code.toChar.toString
      case code => "\\" + (if (code <= 0xff) "x%02x" else if (code <= 0xffff) "u%04x" else "U%08x").format(code)
    }.mkString(quote.toString, "", quote.toString)
  }

  private def digest(parts: Vector[String]): String =
    MessageDigest.getInstance("SHA-256").digest(parts.mkString.getBytes(UTF_8)).take(8).map("%02x".format(_)).mkString
}
