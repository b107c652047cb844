// Package risk runs the risk service as processes, and holds its results to the sequential model.
package risk
