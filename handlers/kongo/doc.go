// Package kongo checks the handling of tagged goods as they move between
// warehouses on trucks. README.md is its contract.
//
// It owns the events, the violations and the rules between them. module.go
// declares the listener, checker.go has one method per event, and each
// rules_*.go file is one table of the contract. It imports only Headwater's
// public packages.
package kongo
