package org.apache.spark.scheduler.decima

/** Spark 3 and 4 name the servlet API differently. A jar has one of the two files in this folder. */
private object Servlet {
  type Request = javax.servlet.http.HttpServletRequest
}
