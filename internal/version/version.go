// Package version says which Retake this is.
package version

import "runtime/debug"

// stamped is set by the linker in a release. See .goreleaser.yaml.
var stamped string

// String is a release's version, else the tag or the pseudo-version that Go
// gave the build. It is "devel" for a build that Go could not tie to a commit.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
