// Headwater is the command-line companion of the framework.
//
//	headwater broker --listen 127.0.0.1:9092
//
// Each subcommand is a file here that parses flags and calls one package.
package main
