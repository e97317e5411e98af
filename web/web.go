// Package web holds the built page. Its source is in src, and `make web` builds it.
package web

import _ "embed"

// Page is the viewer as one file, which loads nothing else.
//
//go:embed dist/index.html
var Page string
