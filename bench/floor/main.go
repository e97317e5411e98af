// Floor is a reverse proxy that passes each chunk on and records nothing: the
// least that standing between a program and its model can cost. It forwards to
// the URL that is its argument, prints its own, and runs until its input ends.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
)

func main() {
	upstream, err := url.Parse(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.FlushInterval = -1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Without this, a reply that begins at once can cut the request's body off.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
	fmt.Println(server.URL + "/v1")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
