// Package rig builds and runs the contenders and the broker. It knows no workload.
package rig
