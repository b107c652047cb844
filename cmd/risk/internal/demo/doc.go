// Package demo runs replicas of the risk service as processes, on an embedded broker and SQLite, and checks all that they write.
package demo
