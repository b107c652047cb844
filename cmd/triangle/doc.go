// Triangle runs the service that watches triangles deform. See handlers/triangle/README.md.
//
//	triangle run       one replica of the smoother and the joiner
//	triangle monitor   send the positions of a seeded world
//	triangle demo      replay 12 hours with an outage, and draw them
//
// The command only parses flags: the service is in handlers/triangle.
package main
