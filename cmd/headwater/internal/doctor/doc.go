// Package doctor owns the checks of a group for the mistakes that keep it from
// scaling, or lose its data.
//
// It may import remote and display.
package doctor
