// Package bench measures Retake from outside, through the real command line,
// proxy and store. docs/benchmarks.md holds the figures.
package bench
