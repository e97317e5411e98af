// Package e2e holds the tests that use Retake as a user does. Their tools append
// to a file, so that what really ran is counted from outside.
package e2e
