// Package reference makes up input for the risk service, and works out by a plain sequential model what must come of it.
// It shares nothing with the service but the types of its records.
package reference
