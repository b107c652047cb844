// Package environ fills structs from environment variables. envconfig names the
// variables and parses the values; this package reports all mistakes at once,
// treats an empty variable as unset, and keeps values out of error messages.
//
// It imports nothing else of Headwater.
package environ
