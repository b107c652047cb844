// Package report turns results into the tables and the chart of the documentation.
package report
