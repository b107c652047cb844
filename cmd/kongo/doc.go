// Kongo runs the Kongo logistics checkers. See handlers/kongo/README.md.
//
//	kongo check      one replica of the service
//	kongo simulate   produce the events of a seeded world
//	kongo demo       broker, simulator and replicas together
//
// The command only parses flags: the service is in handlers/kongo.
package main
