package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

// ChunkRunes is how much text each chunk of a reply carries.
const ChunkRunes = 20

// Server plays a script on a loopback port.
type Server struct {
	// URL is the base URL to give a client.
	URL string

	http  *http.Server
	calls atomic.Int64

	mu       sync.Mutex
	script   Script
	requests []Request
}

// Start serves the script until Close.
func Start(script Script) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/v1", script: script}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.complete)
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"object":"list","data":[{"id":%q,"object":"model"}]}`, Model)
	})
	s.http = &http.Server{Handler: routes}
	go s.http.Serve(listener) //nolint:errcheck // it always ends with ErrServerClosed
	return s, nil
}

// Close stops the server.
func (s *Server) Close() error { return s.http.Close() }

// Play replaces the script and forgets the requests so far.
func (s *Server) Play(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.requests = script, nil
}

// Requests returns every request that had a valid history, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{Body: body, Received: time.Now(), Gone: r.Context().Done()}
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err == nil {
		err = request.check()
	}
	if err != nil {
		http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, err), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	script := s.script
	s.mu.Unlock()

	reply := script(request)
	if reply.Before != nil {
		reply.Before(request)
	}
	if reply.Status != 0 {
		http.Error(w, reply.Text, reply.Status)
		return
	}
	s.stream(w, request, reply)
}

func (s *Server) stream(w http.ResponseWriter, request Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(choice openai.ChatCompletionStreamChoice, usage *openai.Usage) {
		chunk, _ := json.Marshal(openai.ChatCompletionStreamResponse{
			ID: "scripted", Object: "chat.completion.chunk", Model: Model,
			Choices: []openai.ChatCompletionStreamChoice{choice}, Usage: usage,
		})
		fmt.Fprintf(w, "data: %s\n\n", chunk)
	}
	sendDelta := func(delta openai.ChatCompletionStreamChoiceDelta) {
		delta.Role = openai.ChatMessageRoleAssistant
		send(openai.ChatCompletionStreamChoice{Delta: delta}, nil)
	}

	due := time.Now()
	for piece := range slices.Chunk([]rune(reply.Text), ChunkRunes) {
		if reply.Pace > 0 {
			_ = http.NewResponseController(w).Flush()
			due = due.Add(reply.Pace)
			select {
			case <-time.After(time.Until(due)):
			case <-request.Gone:
				return
			}
		}
		sendDelta(openai.ChatCompletionStreamChoiceDelta{Content: string(piece)})
	}
	finish, written := openai.FinishReasonStop, len(reply.Text)
	for index, call := range reply.Calls {
		args := []byte("{}")
		if call.Args != nil {
			args, _ = json.Marshal(call.Args)
		}
		finish, written = openai.FinishReasonToolCalls, written+len(args)
		sendDelta(openai.ChatCompletionStreamChoiceDelta{ToolCalls: []openai.ToolCall{{
			Index: &index, ID: fmt.Sprintf("call_%d", s.calls.Add(1)), Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: string(args)},
		}}})
	}
	usage := openai.Usage{PromptTokens: len(request.Body) / 4, CompletionTokens: written/4 + 1}
	send(openai.ChatCompletionStreamChoice{FinishReason: finish}, &usage)
	fmt.Fprint(w, "data: [DONE]\n\n")
}
