package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pincer/workspace/clip"
	"pincer/workspace/process"
)

const (
	// exitGrace is how long a program gets to leave once its input is closed.
	exitGrace  = 500 * time.Millisecond
	maxMessage = 16 << 20
	maxTail    = 2000
)

// line is a transport to a server, and the program at its other end if any.
type line struct {
	transport sdk.Transport
	session   *sdk.ClientSession
	// stop ends the program and waits for it.
	stop func()
	// exited closes once exit is set.
	exited chan struct{}
	exit   error
}

func (s *server) dial(life context.Context, sse bool, log io.Writer) (*line, error) {
	if err := life.Err(); err != nil {
		return new(line), err
	}
	if s.config.URL == "" {
		return s.spawn(life, log)
	}
	endpoint, err := url.Parse(s.config.URL)
	if err != nil {
		return new(line), errors.New("its url is not valid")
	}
	client := &http.Client{Transport: origin{endpoint, s.config.Headers}}
	if sse {
		return &line{transport: &sdk.SSEClientTransport{Endpoint: s.config.URL, HTTPClient: client}}, nil
	}
	// The SDK quotes its endpoint in errors, and a URL often holds a key.
	shown := url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host}
	return &line{transport: &sdk.StreamableClientTransport{Endpoint: shown.String(), HTTPClient: client, MaxEventSize: maxMessage}}, nil
}

// origin sends requests to one endpoint with its headers, and nowhere else.
type origin struct {
	endpoint *url.URL
	headers  map[string]string
}

func (o origin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != o.endpoint.Scheme || request.URL.Host != o.endpoint.Host {
		return nil, errors.New("it redirects to another host; if that is right, put the new url in its settings")
	}
	request = request.Clone(request.Context())
	if request.URL.Path == "" {
		request.URL = o.endpoint
	}
	if user := o.endpoint.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, value := range o.headers {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (s *server) spawn(life context.Context, log io.Writer) (*line, error) {
	ctx, kill := context.WithCancel(context.WithoutCancel(life))
	cmd := exec.CommandContext(ctx, s.config.Command, s.config.Args...)
	process.Group(cmd)
	cmd.Dir, cmd.Env = s.dir, append([]string{}, s.env...)
	for name, value := range s.config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, stdout := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, log, exitGrace/2
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return new(line), err
	}
	messages, sink := io.Pipe()
	l := &line{transport: &sdk.IOTransport{Reader: messages, Writer: stdin, MaxLineLength: -1}, exited: make(chan struct{})}
	go func() {
		sink.CloseWithError(sift(output, sink, log))
		output.Close()
	}()
	go func() {
		l.exit = cmp.Or(cmd.Wait(), errors.New("exit status 0"))
		_ = cmd.Cancel() // ends any children that it left behind
		stdout.Close()
		close(l.exited)
	}()
	l.stop = sync.OnceFunc(func() {
		stdin.Close()
		messages.Close()
		select {
		case <-l.exited:
		case <-time.After(exitGrace):
		}
		kill()
		<-l.exited
	})
	context.AfterFunc(life, l.stop)
	return l, nil
}

// sift passes on the protocol's messages and logs any other line. Many servers
// print a banner or a log to stdout, which the SDK would take as fatal.
func sift(output io.Reader, messages, log io.Writer) error {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		text := bytes.Trim(lines.Bytes(), " \t\r\ufeff")
		var message struct{ JSONRPC string }
		to := log
		if json.Unmarshal(text, &message) == nil && message.JSONRPC == "2.0" {
			to = messages
		}
		if _, err := fmt.Fprintf(to, "%s\n", text); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a message of more than %d MB: %w", maxMessage>>20, lines.Err())
	}
	return lines.Err()
}

// explain prefers a program's exit status to the broken pipe that it caused.
func (l *line) explain(err error) error {
	_, answered := errors.AsType[*jsonrpc.Error](err)
	if l.exited != nil && !answered && !errors.Is(err, bufio.ErrTooLong) {
		select {
		case <-l.exited:
			return l.exit
		case <-time.After(exitGrace):
		}
	}
	return cmp.Or(err, errors.New("it closed the connection"))
}

func (l *line) close() {
	if l.stop != nil {
		l.stop()
	}
	if l.session == nil {
		return
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		l.session.Close()
	}()
	select {
	case <-closed:
	case <-time.After(exitGrace):
	}
}

// lastOutput words the end of what a server printed, to close an error with.
func lastOutput(log *clip.Tail) string {
	text := strings.TrimSpace(strings.ToValidUTF8(log.String(), ""))
	if text == "" {
		return ""
	}
	return " Its last output:\n" + text
}
