package traffic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/retake-dev/retake/internal/testkit/world"
)

func init() { program("client", sendAll) }

const requestsFile = "requests.json"

// request is something for the program "client" to send.
type request struct {
	// Base names the variable that holds the base URL. The default is OpenAI's.
	Base, Method, Path string
	Header             map[string]string
	Body               []byte
	// WrongToken spoils the token in the base URL.
	WrongToken bool
}

// received is what the client got, with nothing decoded.
type received struct {
	Status int
	Header http.Header
	Body   []byte
	Broken bool
}

var rawTransport = &http.Transport{DisableCompression: true, DisableKeepAlives: true, ExpectContinueTimeout: time.Hour}

func (r request) open() (*http.Response, error) {
	base := os.Getenv(cmp.Or(r.Base, "OPENAI_BASE_URL"))
	if r.WrongToken {
		base = strings.Replace(base, "/t/", "/t/x", 1)
	}
	outgoing, err := http.NewRequest(cmp.Or(r.Method, http.MethodPost), base+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	for name, value := range r.Header {
		outgoing.Header.Set(name, value)
	}
	outgoing.Host = r.Header["Host"]
	return rawTransport.RoundTrip(outgoing)
}

func (r request) send() (received, error) {
	response, err := r.open()
	if err != nil {
		return received{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return received{response.StatusCode, response.Header, body, err != nil}, nil
}

// sendAll goes on whatever the replies are, and prints them.
func sendAll() error {
	data, err := os.ReadFile(requestsFile)
	if err != nil {
		return err
	}
	var requests []request
	if err := json.Unmarshal(data, &requests); err != nil {
		return err
	}
	for _, r := range requests {
		reply, err := r.send()
		if err = cmp.Or(err, json.NewEncoder(os.Stdout).Encode(reply)); err != nil {
			return err
		}
	}
	return nil
}

func giveClient(w *world.World, requests ...request) {
	data, err := json.Marshal(requests)
	must(w.T, err)
	w.Write(requestsFile, string(data))
}

func repliesIn(w *world.World, result world.Result) []received {
	w.T.Helper()
	var replies []received
	for decoder := json.NewDecoder(strings.NewReader(result.Stdout)); decoder.More(); {
		var reply received
		must(w.T, decoder.Decode(&reply))
		replies = append(replies, reply)
	}
	return replies
}

func record(w *world.World, requests ...request) []received {
	w.T.Helper()
	giveClient(w, requests...)
	return repliesIn(w, w.Retake(0, "record", "--", "client"))
}

// replaysAs checks that an offline replay gives the client what it got before.
func replaysAs(w *world.World, recorded []received, flags ...string) []received {
	w.T.Helper()
	w.Offline()
	replayed := repliesIn(w, w.Retake(0, append([]string{"replay", "last"}, flags...)...))
	equal(w.T, "replayed replies", each(replayed, received.served), each(recorded, received.served))
	return replayed
}

// served leaves out the headers that a recording does not keep.
func (r received) served() served {
	return served{
		Status: r.Status, ContentType: r.Header.Get("Content-Type"), Encoding: r.Header.Get("Content-Encoding"),
		Body: string(r.Body), Broken: r.Broken,
	}
}
