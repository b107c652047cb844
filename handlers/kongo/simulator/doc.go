// Package simulator owns a seeded Kongo world and the job that produces its
// events.
//
// The same World gives the same events, ids and times included. Careless
// loading, faulty cooling and unreliable tag readers see to it that every rule
// gets broken. The package imports kongo and Headwater's public packages.
package simulator
