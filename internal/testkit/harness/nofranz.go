//go:build cgo && !franz

package harness

// Franz reports whether services are built on franz-go.
const Franz = false
