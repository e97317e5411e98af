// Package sdks runs the providers' official Go SDKs through Retake. It is a
// module of its own, so that Retake does not depend on them.
package sdks
