// Package sqldb is a service's SQL database: the pool, Headwater's tables, and the transactions
// that handlers run in. It implements [inbox.Inbox].
//
// It links no driver. What differs between databases is in the packages below it.
package sqldb
