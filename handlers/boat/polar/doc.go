// Package polar learns how fast the boat sails at each true wind speed and angle.
//
// [Module] has two listeners. One keeps a histogram of boat speeds for each bin,
// exactly once, and emits the bin's [Cell] whenever that changes. The other runs on
// every replica and gathers the cells into a [Diagram], which it serves over HTTP.
//
// Wind records bring the boat's speed with them, so there is one input, and nothing
// depends on how topics interleave. The package imports package boat and
// Headwater's public ones.
package polar
