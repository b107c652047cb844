// Package spring tests Headwater beside the Spring Boot application in the folder
// app, on Apache Kafka. It needs Java 17 and Maven, and runs only with
// HEADWATER_TEST_BROKER=apache.
package spring
