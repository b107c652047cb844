// Package demo runs the boat service from a log to a polar, in one process and on
// an embedded broker.
//
// It owns the order of the steps and what is printed. Unlike the service, it may
// import Headwater's internal packages.
package demo
