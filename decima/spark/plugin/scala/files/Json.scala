package org.apache.spark.scheduler.decima

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.databind.node.ObjectNode

private object Json {
  val mapper = new ObjectMapper

  /** A file is not what it should be. The message follows the file's name. */
  final class WrongContent(message: String) extends java.io.IOException(message)

  def newObject: ObjectNode = mapper.createObjectNode

  def putInts(out: ObjectNode, name: String, values: Seq[Int]): Unit = {
    val list = out.putArray(name)
    values.foreach(list.add(_))
  }

  def checkFormat(format: JsonNode, newest: Int): Unit = {
    if (!format.isInt) throw new WrongContent("states no format")
    if (format.asInt > newest) throw new WrongContent(s"has format $format, which is from a later release of Decima")
  }
}
