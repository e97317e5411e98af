// Govcr is the floor with go-vcr as its transport, since go-vcr is a library
// and no proxy. Its arguments are the upstream's URL and the cassette's path.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"

	"gopkg.in/dnaeon/go-vcr.v4/pkg/recorder"
)

func main() {
	upstream, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	cassette, err := recorder.New(os.Args[2], recorder.WithMode(recorder.ModeRecordOnly), recorder.WithSkipRequestLatency(true))
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.FlushInterval, proxy.Transport = -1, cassette
	fmt.Println(httptest.NewServer(proxy).URL + "/v1")
	_, _ = io.Copy(io.Discard, os.Stdin)
	if err := cassette.Stop(); err != nil {
		log.Fatal(err)
	}
}
