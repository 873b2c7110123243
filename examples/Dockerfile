# Spark's own image with Decima's jar, and no Python. This file has not been built or run.
# In a clone: docker build -f examples/Dockerfile -t spark-decima .
ARG SPARK_IMAGE=apache/spark:4.0.1
FROM ${SPARK_IMAGE} AS spark

FROM python:3.11-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends default-jre-headless
COPY --from=spark /opt/spark/jars /opt/spark/jars
COPY . /decima
RUN pip install /decima && decima spark_conf --spark_home /opt/spark --jar /out/decima.jar

FROM spark
COPY --from=build /out/decima.jar /opt/decima/decima.jar
