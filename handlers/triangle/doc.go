// Package triangle watches a triangle deform. Three monitors each report one of its
// vertices once a second; the service smooths each vertex, joins the three, and emits
// the sides, area and strain for each minute. README.md is its contract.
//
//	app.Run(triangle.Module)
//
// module.go declares the two listeners. A record's way is position.go, smoother.go,
// smoothed.go, joiner.go and triangle.go. Only delays.go holds figures from the wall
// clock. The package imports only Headwater's public packages.
package triangle
