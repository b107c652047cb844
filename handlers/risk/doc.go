// Package risk decides on card payments, and sums them up by merchant and by visit. It is the example of a service with
// several steps, each with another key, whose results depend on its input topics alone. docs/steps.md describes it.
package risk
