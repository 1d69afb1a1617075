package canvas

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

// The frame is Pincer's own page. It holds the model's markup in a sandboxed
// iframe, which its policy keeps from navigating anywhere else.
const (
	frame = `<!doctype html><title>Pincer canvas</title>
<style>html,body,iframe{display:block;margin:0;border:0;width:100%;height:100%}</style>
<iframe sandbox title="Canvas"></iframe>
<script>new EventSource("changes").onmessage = change => {
  document.title = JSON.parse(change.data) || "Pincer canvas";
  document.querySelector("iframe").contentWindow.location.replace("content");
}</script>`
	framePolicy   = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'; frame-src 'self'; frame-ancestors 'none'"
	contentPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; media-src data:; base-uri 'none'; form-action 'none'"
)

// isolate deals with what no content policy keeps off the network. A script has
// WebRTC, and a browser connects ahead for a link or a frame even when it may
// not load it. The name of a tag or an attribute cannot be escaped or split, so
// matching text misses none.
func isolate(markup string) (string, error) {
	// SVG's set and animate can write a link.
	if tag := regexp.MustCompile(`(?i)<(script|link|i?frame|object|embed|base|set|animate)[\s/>]|http-equiv`).FindString(markup); tag != "" {
		return "", fmt.Errorf("the canvas runs no scripts and loads nothing, so remove %q; use inline CSS, SVG and data: images", strings.TrimRight(tag, " \t\r\n/>"))
	}
	return regexp.MustCompile(`(?i)href\s*=(\s*["']?(#|data:))?`).ReplaceAllStringFunc(markup, func(href string) string {
		if !strings.HasSuffix(href, "=") {
			return href
		}
		// As text this reads the same, and as an attribute it means nothing.
		return fmt.Sprintf("&#%d;%s", href[0], href[1:])
	}), nil
}

// page serves the newest markup on loopback, under a secret path.
type page struct {
	mu            sync.Mutex
	server        *http.Server
	closed        bool
	address       string
	title, markup string
	// changed closes when the markup is replaced.
	changed chan struct{}
}

// show replaces the markup and returns the page's address.
func (p *page) show(title, markup string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return "", errors.New("the session has ended")
	}
	if p.server == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		token := rand.Text()
		p.address = fmt.Sprintf("http://%s/%s/", listener.Addr(), token)
		p.server = &http.Server{Handler: p.handler(token), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
		go p.server.Serve(listener) //nolint:errcheck // it ends with Close
	}
	p.replace(title, markup)
	return p.address, nil
}

func (p *page) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replace("", "")
}

func (p *page) replace(title, markup string) {
	if p.changed != nil {
		close(p.changed)
	}
	p.title, p.markup, p.changed = title, markup, make(chan struct{})
}

func (p *page) current() (title, markup string, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.title, p.markup, p.changed
}

func (p *page) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.server != nil {
		p.server.Close()
	}
}

func (p *page) handler(token string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		given, name, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-DNS-Prefetch-Control", "off")
		switch {
		case !slash:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		case name == "":
			serveHTML(w, framePolicy, frame)
		case name == "content":
			_, markup, _ := p.current()
			serveHTML(w, contentPolicy, "<!doctype html>"+markup)
		case name == "changes":
			p.announce(w, r)
		default:
			http.NotFound(w, r)
		}
	}
}

func serveHTML(w http.ResponseWriter, policy, markup string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	fmt.Fprint(w, markup)
}

// announce sends the title now and after each change.
func (p *page) announce(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		title, _, changed := p.current()
		quoted, _ := json.Marshal(title) // a string always encodes
		fmt.Fprintf(w, "data: %s\n\n", quoted)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
