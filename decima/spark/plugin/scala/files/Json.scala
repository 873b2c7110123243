package org.apache.spark.scheduler.decima

import java.io.File

import com.fasterxml.jackson.core.JsonToken
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.util.Utils

private object Json {
  val mapper = new ObjectMapper

  /** A file is not what it should be. The message follows the file's name. */
  final class WrongContent(message: String) extends java.io.IOException(message)

  def newObject: ObjectNode = mapper.createObjectNode

  def putInts(out: ObjectNode, name: String, values: Seq[Int]): Unit = {
    val list = out.putArray(name)
    values.foreach(list.add(_))
  }

  /** Reads one list of a file's object an entry at a time, as it can be large, and returns the plain members. */
  def readEach(file: File, list: String)(use: JsonNode => Unit): ObjectNode =
    Utils.tryWithResource(mapper.getFactory.createParser(file)) { parser =>
      val members = newObject
      if (parser.nextToken() != JsonToken.START_OBJECT) throw new WrongContent("does not hold a JSON object")
      while (parser.nextToken() == JsonToken.FIELD_NAME) {
        val key = parser.currentName
        val start = parser.nextToken()
        if (start == JsonToken.START_ARRAY && key == list) {
          while (parser.nextToken() != JsonToken.END_ARRAY) use(parser.readValueAsTree[JsonNode])
        } else if (start.isScalarValue) members.replace(key, parser.readValueAsTree[JsonNode])
        else parser.skipChildren()
      }
      members
    }

  def checkFormat(format: JsonNode, newest: Int): Unit = {
    if (!format.isInt) throw new WrongContent("states no format")
    if (format.asInt > newest) throw new WrongContent(s"has format $format, which is from a later release of Decima")
  }
}
