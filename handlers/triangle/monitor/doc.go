// Package monitor owns the simulated monitors: where a seeded world's vertices are at
// any time, and the job that sends those positions.
//
//	app.Run(monitor.Module(monitor.Plan{World: monitor.World{Seed: 1, Triangles: 1}, From: time.Now()}))
//
// The package imports triangle and Headwater's public packages.
package monitor
