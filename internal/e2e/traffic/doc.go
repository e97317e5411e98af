// Package traffic tests, through the command line, what passes between a program
// and its provider: real exchanges, odd and broken ones, and the program's own
// input, output and signals.
package traffic
